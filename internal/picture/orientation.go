package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
)

// An orientation is EXIF's number, from 1 to 8, for how a camera was held.
type orientation uint16

const upright = 1

// readOrientation returns a JPEG file's orientation, or upright if it states none.
func readOrientation(r io.Reader) orientation {
	const app1, startOfScan = 0xE1, 0xDA
	var marker [4]byte // 0xFF, its kind and its length
	if _, err := io.ReadFull(r, marker[:2]); err != nil {
		return upright
	}
	for {
		if _, err := io.ReadFull(r, marker[:]); err != nil || marker[0] != 0xFF || marker[1] == startOfScan {
			return upright
		}
		segment := make([]byte, max(binary.BigEndian.Uint16(marker[2:]), 2)-2)
		if _, err := io.ReadFull(r, segment); err != nil {
			return upright
		}
		if tiff, ok := bytes.CutPrefix(segment, []byte("Exif\x00\x00")); ok && marker[1] == app1 {
			return findOrientation(tiff)
		}
	}
}

func findOrientation(tiff []byte) orientation {
	const tag, entrySize = 0x0112, 12
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := int64(order.Uint32(tiff[4:]))
	if start+2 > int64(len(tiff)) {
		return upright
	}
	entries := tiff[start+2:]
	for n := order.Uint16(tiff[start:]); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if o := order.Uint16(entries[8:]); order.Uint16(entries) == tag && o >= 1 && o <= 8 {
			return orientation(o)
		}
	}
	return upright
}

// size turns a stored size into an upright one, or back.
func (o orientation) size(p image.Point) image.Point {
	if o >= 5 {
		return image.Pt(p.Y, p.X)
	}
	return p
}

// apply turns and mirrors a stored image so that it is upright.
func (o orientation) apply(src *image.RGBA) *image.RGBA {
	if o == upright {
		return src
	}
	dst := image.NewRGBA(image.Rectangle{Max: o.size(src.Rect.Max)})
	for y := range src.Rect.Dy() {
		for x := range src.Rect.Dx() {
			p := o.size(image.Pt(x, y))
			if o == 2 || o == 3 || o == 6 || o == 7 {
				p.X = dst.Rect.Dx() - 1 - p.X
			}
			if o == 3 || o == 4 || o == 7 || o == 8 {
				p.Y = dst.Rect.Dy() - 1 - p.Y
			}
			dst.SetRGBA(p.X, p.Y, src.RGBAAt(x, y))
		}
	}
	return dst
}
