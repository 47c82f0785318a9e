package main

import "github.com/spf13/cobra"

func (a *app) timers() *cobra.Command { return &cobra.Command{Use: "timers"} }
