// Package tool says what a tool is: a name, a description, a risk and a handler.
//
// A handler takes a struct of arguments. The tool's JSON schema is derived from
// that struct, and calls are decoded into it, guided by these field tags:
//
//	json:"name"      the argument's name
//	doc:"text"       its description
//	required:"true"  calls must give it
//	enum:"a,b"       the values that a string may take
//	min:"0" max:"9"  the range of a number
//
// Fields may be strings, booleans, numbers, slices, maps with string keys,
// structs of the same kind, and pointers, which tell absent from zero.
package tool

import "context"

// A Tool is one thing that a model can call.
type Tool struct {
	Name        string
	Description string
	Risk        Risk
	Handler     Handler
}

// Risk is what a tool can do at its worst. Clients ask their user before they
// call a tool that is not read-only, and read-only callers are refused it.
type Risk struct {
	// ReadOnly says that the tool changes nothing.
	ReadOnly bool
	// Destructive says that the tool can overwrite or delete, not only add.
	Destructive bool
	// OpenWorld says that the tool can reach beyond this machine.
	OpenWorld bool
}

// A Result is a tool's reply.
type Result struct {
	// Text is cut to the owner's reply limit.
	Text string
	// Images follow the text. They are sent as they are: not scaled, and not redacted.
	Images []Image
}

// An Image is a picture for the model to look at.
type Image struct {
	MIMEType string // such as "image/png"
	Data     []byte
}

// A Handler runs a tool. [Func] makes one from a function.
type Handler interface {
	// NewArgs returns a pointer to a zero struct of arguments.
	NewArgs() any
	// Run is given what NewArgs returned, filled in. An error's text is the reply.
	Run(ctx context.Context, args any) (Result, error)
}

// Func makes a Handler of a function that takes its arguments as a struct.
func Func[Args any](run func(context.Context, Args) (Result, error)) Handler {
	return handler[Args](run)
}

type handler[Args any] func(context.Context, Args) (Result, error)

func (h handler[Args]) NewArgs() any { return new(Args) }

func (h handler[Args]) Run(ctx context.Context, args any) (Result, error) {
	return h(ctx, *args.(*Args))
}
