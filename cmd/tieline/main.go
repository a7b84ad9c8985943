// Tieline lets ChatGPT, or any MCP client, work on your own computer.
package main

import "github.com/tieline/tieline/agent/cli"

func main() { cli.Main() }
