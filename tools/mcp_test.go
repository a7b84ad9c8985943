package tools_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tieline/tieline/tools/tool"
)

func TestImagesFollowTheText(t *testing.T) {
	draw := tool.Tool{Name: "draw", Handler: tool.Func(func(context.Context, struct{}) (tool.Result, error) {
		return tool.Result{Text: "a dot", Images: []tool.Image{{MIMEType: "image/png", Data: []byte("dot")}}}, nil
	})}
	result, err := connect(t, map[string]any{}, draw).CallTool(t.Context(), &mcp.CallToolParams{Name: "draw"})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(result.Content); string(got) != `[{"type":"text","text":"a dot"},{"type":"image","mimeType":"image/png","data":"ZG90"}]` {
		t.Errorf("got %s", got)
	}
}
