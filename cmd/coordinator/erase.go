package main

import "github.com/spf13/cobra"

func (a *app) erase() *cobra.Command { return &cobra.Command{Use: "erase"} }
