package redact

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
)

const (
	fake     = "fake-secret-0001"
	fakeOwn  = "tlct1_main.1.fake.fake.fake-fake_fake"
	fakeLong = "fake-long-secret-"
)

func setOf(secrets ...string) *Set {
	s := new(Set)
	s.Add(secrets...)
	return s
}

type buffer struct{ bytes.Buffer }

func (b *buffer) Erase(n int) { b.Truncate(b.Len() - n) }

func streamed(t interface{ Fatal(...any) }, s *Set, chunks ...string) string {
	var out buffer
	w := s.Writer(&out)
	for _, chunk := range chunks {
		if n, err := io.WriteString(w, chunk); n != len(chunk) || err != nil {
			t.Fatal(n, err)
		}
	}
	return out.String()
}

func TestSecretsAreReplacedWhole(t *testing.T) {
	var long strings.Builder
	for i := range 200 {
		fmt.Fprint(&long, fakeLong, i)
	}
	s := setOf(fake, "0001-overlapping", fake+"-longer", "short", long.String())
	for text, want := range map[string]string{
		"":                             "",
		"a short fake-secret-000":      "a short fake-secret-000",
		fake:                           "[redacted]",
		"a " + fake + " b " + fake:     "a [redacted] b [redacted]",
		fake + "-overlapping!":         "[redacted]!",
		fake + "-longer " + fake + "-": "[redacted] [redacted]-",
		"<" + long.String() + ">":      "<[redacted]>",
		"?token=" + fakeOwn + "&x=1":   "?token=[redacted]&x=1",
		"tlrs1_ and tlht1_too-short":   "tlrs1_ and tlht1_too-short",
	} {
		if got := s.String(text); got != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
		if got := streamed(t, s, text); got != want {
			t.Errorf("streaming %q gave %q, want %q", text, got, want)
		}
	}
}

func TestASecretIsCaughtWhereverItIsSplit(t *testing.T) {
	for _, secret := range []string{fake, fakeOwn} {
		for _, pad := range []string{" ", strings.Repeat(" ", 3*maxSecret)} {
			for i := range len(secret) + 1 {
				want := pad + marker + pad
				if got := streamed(t, setOf(fake), pad+secret[:i], secret[i:]+pad); got != want {
					t.Errorf("%s split at %d: %q", secret, i, strings.TrimSpace(got))
				}
			}
		}
	}
}

// slowly redacts in the plainest way.
func slowly(text string, secrets []string) string {
	own := regexp.MustCompile(`^tl(rs|mk|ap|ct|ht)1_[\w.-]{20,}`)
	hidden := make([]bool, len(text))
	for i := range text {
		if text[i] == ' ' { // begins no secret here
			continue
		}
		n := len(own.FindString(text[i:]))
		for _, s := range secrets {
			if strings.HasPrefix(text[i:], s) {
				n = max(n, len(s))
			}
		}
		for j := i; j < i+n; j++ {
			hidden[j] = true
		}
	}
	var b strings.Builder
	for i := range text {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(marker)
		}
	}
	return b.String()
}

func TestAgreesWithThePlainestSearch(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		// Two letters make overlaps and false starts common.
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{8,14}`), 1, 5).Draw(t, "secrets")
		piece := rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[ab ]{0,9}`),
			rapid.SampledFrom([]string{" " + fakeOwn + " ", "tlrs1_", strings.Repeat(" ", maxSecret+1)}))
		text := strings.Join(rapid.SliceOfN(piece, 0, 20).Draw(t, "text"), "")
		s, want := setOf(secrets...), slowly(text, secrets)
		if got := s.String(text); got != want {
			t.Fatalf("String gave %q, want %q", got, want)
		}

		for range 20 {
			cuts := rapid.SliceOf(rapid.IntRange(0, len(text))).Draw(t, "cuts")
			slices.Sort(cuts)
			var chunks []string
			from := 0
			for _, cut := range append(cuts, len(text)) {
				chunks, from = append(chunks, text[from:cut]), cut
			}
			// A short secret can be marked before the longer one that holds it is complete, whose start then stays.
			if got := streamed(t, s, chunks...); got != want && (!nested(secrets) && !strings.Contains(text, "tlrs1_") || !isWithin(want, got) || s.String(got) != got) {
				t.Fatalf("streaming %q gave %q, want %q", chunks, got, want)
			}
		}
	})
}

func nested(secrets []string) bool {
	return slices.ContainsFunc(secrets, func(outer string) bool {
		return slices.ContainsFunc(secrets, func(inner string) bool { return strings.Contains(outer[1:len(outer)-1], inner) })
	})
}

// isWithin reports whether, markers aside, a can be had by dropping bytes from b.
func isWithin(a, b string) bool {
	b = strings.ReplaceAll(b, marker, "")
	for _, c := range []byte(strings.ReplaceAll(a, marker, "")) {
		i := strings.IndexByte(b, c)
		if i < 0 {
			return false
		}
		b = b[i+1:]
	}
	return true
}

func TestAGuessAtTheStartOfASecretIsPassedOnLikeAnyText(t *testing.T) {
	var out buffer
	s := setOf(fake)
	w := s.Writer(&out)
	for _, step := range [][2]string{{"a fake-sec", "a fake-sec"}, {"ret-0001 ", "a [redacted] "}, {"fake-added-later", "a [redacted] [redacted]"}} {
		if fmt.Fprint(w, step[0]); out.String() != step[1] {
			t.Errorf("after %q there is %q, want %q", step[0], out.String(), step[1])
		}
		s.Add("fake-added-later")
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (writerFunc) Erase(int) {}

func discard(p []byte) (int, error) { return len(p), nil }

func TestCleanOutputIsNotCopied(t *testing.T) {
	chunk, same := bytes.Repeat([]byte("nothing to see\n"), 1000), 0
	w := setOf(fake).Writer(writerFunc(func(p []byte) (int, error) {
		if &p[0] != &chunk[maxSecret] {
			return len(p), nil
		}
		same++
		return len(p), io.ErrClosedPipe
	}))
	for range 3 {
		if _, err := w.Write(chunk); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("the destination's error became %v", err)
		}
	}
	if same != 3 {
		t.Errorf("%d of 3 chunks were passed on as they were, past the seam", same)
	}
}

func TestAFloodKeepsTheFirstAndTheLatestSecrets(t *testing.T) {
	s := setOf(fake)
	var wg sync.WaitGroup
	for g := range 3 {
		wg.Go(func() {
			for i := range maxSecrets {
				secret := fmt.Sprintf("fake-%d-%05d", g, i)
				if s.Add(secret); i%100 == 0 && s.String(fake) != marker {
					t.Error("the first secret was forgotten")
				}
			}
		})
	}
	wg.Wait()
	s.Add("fake-latest")
	if got := s.String(fake + " fake-latest"); got != marker+" "+marker || len(s.secrets) != maxSecrets || len(s.known) != maxSecrets {
		t.Errorf("got %q from %d secrets", got, len(s.secrets))
	}
}

func TestLogsAreRedacted(t *testing.T) {
	var out strings.Builder
	logger := slog.New(setOf(fake).Handler(slog.NewJSONHandler(&out, nil)))
	secret := fake
	logger.Debug("not enabled")
	logger.With("with", fake).WithGroup("g").Info("saw "+fake, "n", 5, "list", []int{1}, "err", errors.New("bad "+fake),
		"bytes", []byte(fake), "deep", struct{ P *string }{&secret}, slog.Group("inner", "s", fake))
	want := `"msg":"saw [redacted]","with":"[redacted]","g":{"n":5,"list":[1],"err":"bad [redacted]",` +
		`"bytes":"[redacted]","deep":"{\"P\":\"[redacted]\"}","inner":{"s":"[redacted]"}}}` + "\n"
	if !strings.HasSuffix(out.String(), want) || strings.Count(out.String(), "\n") != 1 {
		t.Errorf("logged %s", out.String())
	}
}

func BenchmarkWriter(b *testing.B) {
	s, random := new(Set), rand.New(rand.NewPCG(1, 1))
	for i := range 50 {
		s.Add(fmt.Sprintf("%s%x", []string{"", "ghp_", "sk-"}[i%3], random.Uint64()))
	}
	source, err := os.ReadFile("value.go")
	if err != nil {
		b.Fatal(err)
	}
	noise := make([]byte, 256<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, chunk := range map[string][]byte{"source": bytes.Repeat(source, 100)[:256<<10], "noise": noise} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(chunk)))
			w := s.Writer(writerFunc(discard))
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})
	}
	b.Run("short stream", func(b *testing.B) {
		for b.Loop() {
			w := s.Writer(writerFunc(discard))
			_, _ = w.Write(source[:20])
		}
	})
	b.Run("String", func(b *testing.B) {
		text := string(source)
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			s.String(text)
		}
	})
}
