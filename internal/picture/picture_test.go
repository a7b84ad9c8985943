package picture

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
)

// marked returns a black image whose top left quarter is white.
func marked(width, height int) *image.Gray {
	img := image.NewGray(image.Rect(0, 0, width, height))
	draw.Draw(img, image.Rect(0, 0, width/2, height/2), image.White, image.Point{}, draw.Src)
	return img
}

func toJPEG(w io.Writer, img image.Image) error { return jpeg.Encode(w, img, nil) }
func toGIF(w io.Writer, img image.Image) error  { return gif.Encode(w, img, nil) }

func encoded(t *testing.T, encode func(io.Writer, image.Image) error, img image.Image) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := encode(&b, img); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func show(t *testing.T, file []byte) (*Picture, image.Image) {
	t.Helper()
	p, err := Load(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	img, format, err := image.Decode(bytes.NewReader(p.Data))
	if err != nil || p.MIMEType != "image/"+format || img.Bounds().Size() != p.Shown || len(p.Data) > maxBytes {
		t.Fatalf("%d bytes of %s, shown at %v, decode as %s: %v", len(p.Data), p.MIMEType, p.Shown, format, err)
	}
	return p, img
}

// whiteCorners names them as t or b, and l or r.
func whiteCorners(img image.Image) (names string) {
	end := img.Bounds().Max.Sub(image.Pt(1, 1))
	for name, p := range map[string]image.Point{"tl": {}, "tr": {X: end.X}, "bl": {Y: end.Y}, "br": end} {
		if r, _, _, _ := img.At(p.X, p.Y).RGBA(); r > 0x8000 {
			names += name
		}
	}
	return names
}

func TestEachFormatIsScaledToTheWidth(t *testing.T) {
	for format, encode := range map[string]func(io.Writer, image.Image) error{"PNG": png.Encode, "JPEG": toJPEG, "GIF": toGIF, "BMP": bmp.Encode} {
		p, img := show(t, encoded(t, encode, marked(1600, 20)))
		if p.Format != format || p.Size != image.Pt(1600, 20) || p.Shown != image.Pt(1200, 15) || whiteCorners(img) != "tl" {
			t.Errorf("%s is %s of %v, shown at %v with white at %s", format, p.Format, p.Size, p.Shown, whiteCorners(img))
		}
	}
	// One pixel, lossless, with a single symbol in each of its five codes.
	if p, _ := show(t, []byte("RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00")); p.Format != "WebP" {
		t.Errorf("a WebP is %s", p.Format)
	}
}

func TestShrinkingAveragesByArea(t *testing.T) {
	src := &image.Gray{Pix: []byte{0, 90, 255, 0, 90, 255, 0, 90, 255}, Stride: 3, Rect: image.Rect(0, 0, 3, 3)}
	got := shrink(src, image.Pt(2, 2))
	if got.At(0, 0) != (color.RGBA{30, 30, 30, 255}) || got.At(1, 1) != (color.RGBA{200, 200, 200, 255}) {
		t.Errorf("got %v", got.Pix)
	}
}

func TestPhotosAreTurnedUpright(t *testing.T) {
	file := encoded(t, toJPEG, marked(32, 16))
	for i, want := range []string{"tl", "tr", "br", "bl", "tl", "tr", "br", "bl"} {
		exif := "\xFF\xD8\xFF\xE1\x00\x1EExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(i+1)) + "\x00\x00"
		p, img := show(t, append([]byte(exif), file[2:]...))
		if whiteCorners(img) != want || (p.Size.X == 16) != (i >= 4) {
			t.Errorf("orientation %d gives %v with white at %s, want %s", i+1, p.Size, whiteCorners(img), want)
		}
	}
}

func TestNoiseIsBroughtUnderTheByteCap(t *testing.T) {
	noise := image.NewGray(image.Rect(0, 0, 1000, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	if p, _ := show(t, encoded(t, bmp.Encode, noise)); p.MIMEType != "image/jpeg" || p.Shown.X == 1000 {
		t.Errorf("it is shown as %s at %v", p.MIMEType, p.Shown)
	}
}

func TestHugeAndDamagedImagesAreRefused(t *testing.T) {
	huge := encoded(t, toGIF, marked(2, 2))
	binary.LittleEndian.PutUint32(huge[6:], 30000<<16|30000)
	for want, file := range map[string][]byte{"30000x30000, over the limit": huge, "PNG image is damaged": encoded(t, png.Encode, marked(9, 9))[:50]} {
		if _, err := Load(bytes.NewReader(file), int64(len(file))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
	if Is([]byte("BMW makes cars")) || Is([]byte("GIF89a is a format")) {
		t.Error("a text is taken for an image")
	}
}
