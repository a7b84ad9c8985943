package tools_test

import (
	"context"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tieline/tieline/tools"
)

func Example() {
	home, _ := os.MkdirTemp("", "home")
	root, _ := os.MkdirTemp("", "root")
	defer os.RemoveAll(home)
	defer os.RemoveAll(root)

	suite, err := tools.Open(tools.Options{Home: home, Settings: map[string]any{"roots": []string{root}}})
	if err != nil {
		panic(err)
	}
	defer suite.Close()

	// Serve the tools on a server of your own,
	suite.Register(mcp.NewServer(&mcp.Implementation{Name: "mine"}, nil))

	// or call them directly.
	result := suite.Call(context.Background(), "read_files", []byte(`{"path": "notes.txt"}`))
	fmt.Println(result.IsError, result.Content[0].(*mcp.TextContent).Text)
	// Output: true unknown argument "path"; did you mean "paths"?
}
