package audit

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
)

const fake = `FAKE"SECRET`

func hide(s string) string {
	return strings.NewReplacer(fake, "[redacted]", "12345678", "[redacted]").Replace(s)
}

func TestArgumentsAreRedactedAndShortened(t *testing.T) {
	many := strings.Repeat
	for args, want := range map[string]string{
		`{"FAKE\"SECRET":["\u0046AKE\"SECRET",12345678]}`:        `{"[redacted]":["[redacted]","[redacted]"]}`,
		`{"cut off": FAKE"SECRET`:                                `"{\"cut off\": [redacted]"`,
		`{"content":"` + many("x", 9000) + `end","path":"a.go"}`: `xxend","path":"a.go"}`,
		`{"list":[` + many(`"item",`, 9000) + `1],"path":"a"}`:   ` more]"],"path":"a"}`,
		many("[", 5000) + many("]", 5000):                        `["…[1 more]"]` + many("]", maxDepth),
	} {
		line, err := encode(Entry{Args: json.RawMessage(args)}, hide)
		if e, _ := decode(line); err != nil || !strings.HasSuffix(string(e.Args), want) {
			t.Errorf("%.60s became %s (%v)", args, line, err)
		}
	}
}

func TestAnyEntryIsOneShortLineWithNoPartOfASecret(t *testing.T) {
	testenv.Seed(t)
	text := rapid.Custom(func(t *rapid.T) string {
		piece := rapid.SampledFrom([]string{fake, "a", "\x00", "\n", `"`, "é", "\xff", "\u2028", "x" + fake}).Draw(t, "piece")
		return strings.Repeat(piece, rapid.SampledFrom([]int{0, 1, 20, 100, 700, 3000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		args, _ := json.Marshal(rapid.MapOfN(text, rapid.SliceOfN(text, 0, 8), 0, 12).Draw(t, "args"))
		s := text.Draw(t, "fields")
		line, err := encode(Entry{Caller: s, Addr: s, Chat: s, Tool: s, Outcome: s, Detail: s, Args: args}, hide)
		_, ok := decode(line)
		if s := string(line); err != nil || !ok || len(s) > 8000 || strings.Count(s, "\n") != 1 || strings.ContainsAny(s, "FSK") {
			t.Fatalf("%d bytes, %v: %s", len(s), err, s)
		}
	})
}

func TestStringIsOneHarmlessLine(t *testing.T) {
	e := Entry{Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local), Outcome: Refused, Caller: "me\x1b[2J", Chat: "c", Tool: "exec",
		Args: json.RawMessage("{\"cmd\":\"é\u009b\"}"), Session: 7, DurationMS: 1500, Detail: "no\r\nok\u202e"}
	want := `2026-01-02 03:04:05 refused me\x1b[2J chat=c exec {"cmd":"é\u009b"} session=7 1.5s - no\r\nok\u202e`
	if got := e.String(); got != want {
		t.Errorf("got %s", got)
	}
}
