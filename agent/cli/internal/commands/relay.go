package commands

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieline/tieline/agent/internal/credential"
	"github.com/tieline/tieline/agent/internal/pairing"
	"github.com/tieline/tieline/internal/home"
)

func relayCommand() *cobra.Command {
	return family("relay", "Pair this machine with your relay", relaySecretCommand(), relayConnectCommand(), relayURLCommand())
}

func relaySecretCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "secret",
		Short:   "Print the relay's secret, which is made on first use",
		Example: "  tieline relay secret | npx wrangler secret put RELAY_SECRET",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := home.Find("")
			if err != nil {
				return err
			}
			secret, err := pairing.MakeSecret(cmd.Context(), h)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret.Reveal())
			}
			return err
		},
	}
}

func relayConnectCommand() *cobra.Command {
	var fromStdin bool
	cmd := addJSONFlag(&cobra.Command{
		Use:     "connect URL",
		Short:   "Check a deployed relay, pair with it and print the connector URL",
		Example: "  tieline relay connect https://tieline.example.workers.dev",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := home.Find("")
			if err != nil {
				return err
			}
			secret, err := pairing.Secret(h)
			if fromStdin {
				secret, err = readSecret(cmd.InOrStdin())
			}
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second)
			defer cancel()
			relay, err := pairing.Connect(ctx, h, args[0], secret)
			if err != nil {
				return err
			}
			next := "Start the agent with `tieline run`."
			if pid := h.AgentPID(); pid != 0 {
				next = fmt.Sprintf("An agent is running (pid %d); restart it if the relay has changed.", pid)
			}
			cmd.PrintErrf("Paired with %s. %s\n", relay.URL, next)
			return printConnector(cmd, relay, false)
		},
	})
	cmd.Flags().BoolVar(&fromStdin, "secret-stdin", false, "read the relay's secret from stdin, if it was not made on this machine")
	return cmd
}

func readSecret(r io.Reader) (credential.Secret, error) {
	text, err := io.ReadAll(io.LimitReader(r, 1024))
	if err != nil {
		return credential.Secret{}, err
	}
	return credential.ParseSecret(string(text))
}

func relayURLCommand() *cobra.Command {
	var readOnly bool
	cmd := addJSONFlag(&cobra.Command{
		Use:   "url",
		Short: "Print the connector URL again",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := home.Find("")
			if err != nil {
				return err
			}
			relay, err := pairing.Load(h)
			if err != nil {
				return err
			}
			return printConnector(cmd, relay, readOnly)
		},
	})
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "print a URL that can only read")
	return cmd
}

func printConnector(cmd *cobra.Command, relay pairing.Relay, readOnly bool) error {
	url, err := relay.ConnectorURL(readOnly)
	if err != nil {
		return err
	}
	cmd.PrintErrln("The connector URL holds a token: treat it as a password.")
	return report(cmd, map[string]string{"relay": relay.URL, "connector_url": url}, "Connector URL: "+url)
}
