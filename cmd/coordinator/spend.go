package main

import "github.com/spf13/cobra"

func (a *app) spend() *cobra.Command { return &cobra.Command{Use: "spend"} }
