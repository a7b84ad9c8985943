package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tieline/tieline/internal/document"
	"github.com/tieline/tieline/internal/picture"
	"github.com/tieline/tieline/internal/reply"
	"github.com/tieline/tieline/internal/textfile"
	"github.com/tieline/tieline/tools/tool"
)

// maxImages is how many images one reply holds.
const maxImages = 8

// content shows a file as what it holds, whatever its name.
func (r *reader) content(ctx context.Context, f *os.File, size int64, room int) (part, error) {
	head := make([]byte, 1024)
	n, err := f.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return part{}, err
	}
	if picture.Is(head[:n]) {
		if r.ByteOffset != nil && *r.ByteOffset > 0 {
			return r.binary(f, size, room)
		}
		return r.image(f, size)
	}
	if doc, err := document.Read(ctx, f, size, r.Part); err == nil {
		return r.document(ctx, doc, room)
	} else if !errors.Is(err, document.ErrNotDocument) {
		return part{}, err
	}

	pager, err := textfile.NewPager(f, size)
	if errors.Is(err, textfile.ErrBinary) {
		return r.binary(f, size, room)
	} else if err != nil {
		return part{}, err
	}
	// The version comes first, so that a write meanwhile leaves it stale, and never newer than the text.
	version, err := readVersion(f, pager.End)
	if err != nil {
		return part{}, err
	}
	p, err := r.text(ctx, pager, f, room)
	p.format, p.version = pager.Format.String(), version
	return p, err
}

func (r *reader) document(ctx context.Context, doc document.Document, room int) (part, error) {
	text := bytes.NewReader(doc.Text)
	pager, err := textfile.NewPager(text, text.Size())
	if err != nil {
		return part{}, err
	}
	p, err := r.text(ctx, pager, text, room-len(doc.Summary))
	p.kind = doc.Summary
	return p, err
}

func (r *reader) image(f *os.File, size int64) (part, error) {
	if r.images == maxImages {
		return part{kind: "image, not shown", note: fmt.Sprintf("a reply holds %d images; another read_files gets this one", maxImages)}, nil
	}
	pic, err := picture.Load(f, size)
	if err != nil {
		return part{}, err
	}
	r.images++
	p := part{
		kind:   fmt.Sprintf("%s image, %dx%d, %s", pic.Format, pic.Size.X, pic.Size.Y, reply.Size(size)),
		images: []tool.Image{{MIMEType: pic.MIMEType, Data: pic.Data}},
	}
	if pic.Shown != pic.Size {
		p.extent = fmt.Sprintf("shown at %dx%d", pic.Shown.X, pic.Shown.Y)
	}
	return p, nil
}
