// Package config holds the owner's settings.
//
// A setting has one name, such as limits.sessions. It is taken from a flag, else
// from the environment (TIELINE_LIMITS_SESSIONS), else from config.toml, else
// from its default. The struct tags below are the one list of them.
package config

import (
	"strings"
	"time"
)

// Version is the format of config.toml that this build writes, and the newest that it reads.
const Version = 1

// The sandbox modes.
const (
	SandboxWorkspace = "workspace" // file tools stay inside the roots
	SandboxOff       = "off"       // file tools reach all but Tieline's own home
)

// Config is every setting. It is not changed after [Load].
type Config struct {
	Roots        []string          `key:"roots" kind:"paths" doc:"Folders that the tools work in. Relative paths in calls start at the first. With none, each chat gets its own folder in ~/tieline."`
	Shared       bool              `key:"shared" doc:"With no roots, give all chats one folder."`
	Sandbox      string            `key:"sandbox" enum:"workspace,off" doc:"workspace keeps file tools inside the roots; off lets them reach all but Tieline's own home. Commands are unconfined in both."`
	ReadOnly     bool              `key:"read_only" doc:"Run no command and write no file."`
	Tools        []string          `key:"tools" doc:"Groups and bundles of tools, in the order to list them. -name drops a group or a tool."`
	Descriptions map[string]string `key:"descriptions" doc:"Tool descriptions in your own words, by tool name."`
	Shell        Shell             `key:"shell"`
	Limits       Limits            `key:"limits"`
	HTTP         HTTP              `key:"http"`

	// File is where config.toml is, or would be.
	File string

	sources map[string]string
}

// Shell is how commands start.
type Shell struct {
	Default   string              `key:"default" doc:"The shell for calls that name none: a name or a path. Unset, it is bash on Linux, zsh on macOS and PowerShell on Windows."`
	Login     bool                `key:"login" doc:"Start login shells, which read your profile."`
	KeepColor bool                `key:"keep_color" doc:"Keep colour codes in commands' output."`
	Env       map[string]string   `key:"env" kind:"private" doc:"Environment variables for every command."`
	Custom    map[string][]string `key:"custom" kind:"command" doc:"More shells, by name. The command is added as the last argument: web = \"docker exec -i web sh -c\"."`
}

// Limits bound what calls can use.
type Limits struct {
	Reply        Size          `key:"reply_bytes" min:"1000" max:"8MiB" doc:"The most text in one reply."`
	Request      Size          `key:"request_bytes" min:"4096" max:"32MiB" doc:"The largest request."`
	Timeout      time.Duration `key:"timeout" doc:"Stop a command after this long, unless its call sets timeout_ms. 0 is no limit."`
	Sessions     int           `key:"sessions" min:"1" doc:"How many commands may run at once."`
	Log          Size          `key:"log_bytes" min:"64KiB" doc:"How much of a session's output is kept: its start and its end."`
	LogRetention time.Duration `key:"log_retention" min:"1s" doc:"How long a finished session is kept."`
	LogsKept     int           `key:"logs_kept" min:"1" doc:"How many finished sessions are kept."`
}

// HTTP is what `tieline http` serves.
type HTTP struct {
	Listen         string   `key:"listen" doc:"The address to listen on."`
	Path           string   `key:"path" doc:"The path of the MCP endpoint."`
	Token          string   `key:"token" kind:"secret" doc:"A fixed token of at least 16 characters. Unset, one is made and kept in the state folder."`
	Replies        string   `key:"replies" enum:"auto,json,sse" doc:"The form of replies, here and through the relay. auto is JSON, and SSE for calls that ask for progress."`
	AllowedOrigins []string `key:"allowed_origins" doc:"Web origins that may call, such as https://app.example.com."`
	AllowedHosts   []string `key:"allowed_hosts" doc:"Host names to answer to, besides localhost and IP addresses. A tunnel needs its name here."`
}

// Default returns the settings that hold where the owner made none.
func Default() *Config {
	return &Config{
		Sandbox: SandboxWorkspace,
		Tools:   []string{"dev"},
		Limits: Limits{
			Reply:        16_000,
			Request:      32 << 20,
			Sessions:     32,
			Log:          16 << 20,
			LogRetention: 7 * 24 * time.Hour,
			LogsKept:     100,
		},
		HTTP:    HTTP{Listen: "127.0.0.1:8765", Path: "/mcp", Replies: "auto"},
		sources: map[string]string{},
	}
}

// Confinement says in one line what holds the tools in, and what does not.
func (c *Config) Confinement() string {
	if c.Sandbox == SandboxOff {
		return "off; commands and file tools are unconfined"
	}
	return "workspace; file tools stay inside the roots, and commands are unconfined"
}

// DescribeRoots says in one line where the tools work.
func (c *Config) DescribeRoots() string {
	switch {
	case len(c.Roots) > 0:
		return strings.Join(c.Roots, ", ")
	case c.Shared:
		return "~/tieline/shared"
	}
	return "a folder for each chat, in ~/tieline"
}
