package commands

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tieline/tieline/agent"
	"github.com/tieline/tieline/tools/tool"
)

func runCommand(extra []tool.Tool) *cobra.Command {
	return addSuiteFlags(&cobra.Command{
		Use:   "run",
		Short: "Serve through your relay, in the foreground",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return agent.Run(cmd.Context(), options(cmd, extra))
		},
	})
}

func stdioCommand(extra []tool.Tool) *cobra.Command {
	return addSuiteFlags(&cobra.Command{
		Use:   "stdio",
		Short: "Serve MCP on stdin and stdout",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A client that dies must not take us with it before its sessions are ended.
			// signal.Ignore would do that too, but commands would inherit it.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return agent.ServeStdio(cmd.Context(), options(cmd, extra), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
}

func httpCommand(extra []tool.Tool) *cobra.Command {
	cmd := addSuiteFlags(&cobra.Command{
		Use:   "http",
		Short: "Serve MCP on local HTTP",
		Long: "Serve MCP on local HTTP, behind a token.\n\n" +
			"The token is made once and kept. To choose it, set http.token or TIELINE_HTTP_TOKEN;\n" +
			"it has no flag, since other users can see a command line.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return agent.ServeHTTP(cmd.Context(), options(cmd, extra), func(url string) {
				fmt.Fprintln(cmd.OutOrStdout(), "MCP URL:", url)
			})
		},
	})
	f := settingFlags{cmd.Flags()}
	f.text("listen", "http.listen", "listen on this `ADDR` (default 127.0.0.1:8765)")
	f.text("path", "http.path", "the `PATH` of the endpoint (default /mcp)")
	f.text("replies", "http.replies", "the `FORM` of replies: auto, json or sse")
	f.list("allow-origin", "http.allowed_origins", "let pages from this `ORIGIN` call")
	f.list("allow-host", "http.allowed_hosts", "also answer to this host `NAME`")
	return cmd
}
