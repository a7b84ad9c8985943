package redact

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tieline/tieline/internal/testenv"
)

const (
	fakeRandom = "fake0a1b2c3d4e5f6fake"
	fakeLine   = "FAKEFAKEFAKEFAKE+fake/fake0000"
)

func pem(label, lineEnd string) string {
	return "-----BEGIN " + label + "-----" + lineEnd + fakeLine + lineEnd + "AA==" + lineEnd + "-----END " + label + "-----"
}

func TestCredentialsAreKnownByName(t *testing.T) {
	for name := range strings.FieldsSeq(`GITHUB_TOKEN gh_token TOKEN API_KEY OPENAI_API_KEY2 AWS_SECRET_ACCESS_KEY
		AWS_ACCESS_KEY_ID AWS_CONTAINER_CREDENTIALS_FULL_URI PGPASSWORD MYSQL_PWD DB_PASS SSHPASS SSH_AUTH_SOCK GIT_ASKPASS
		SENTRY_DSN SESSION_COOKIE GOOGLE_APPLICATION_CREDENTIALS SLACK_WEBHOOK_URL OP_SESSION_me SECRET_KEY_BASE STRIPE_KEY
		npm_config_//registry.npmjs.org/:_authToken TF_TOKEN_app_terraform_io KRB5CCNAME TIELINE_RELAY_SECRET`) {
		if !IsCredential(name, "x") {
			t.Errorf("%s is not taken for a credential", name)
		}
	}
	for name := range strings.FieldsSeq(`PATH PWD OLDPWD GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL TOKENIZERS_PARALLELISM KEYBOARD_LAYOUT
		KEYTIMEOUT MAX_TOKENS TOKEN_TTL AUTH_URL XAUTHORITY GIT_CONFIG_KEY_0 SSH_PUBLIC_KEY CACHE_KEY COMPASS_DIR MONKEY
		PASSWORD_STORE_DIR XDG_SESSION_ID TERM_SESSION_ID GPG_TTY _ 0`) {
		if IsCredential(name, "x") {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}

func TestValuesSayWhatIsSecret(t *testing.T) {
	token := "ghp_" + strings.Repeat("fake", 9)
	for _, c := range []struct {
		name, value string
		credential  bool
		secrets     []string
	}{
		{"MY_TOKEN", " " + fake + "\n", true, []string{fake}},
		{"MY_TOKEN", "fake-1", true, nil},
		{"MY_TOKEN", "", true, nil},
		{"USE_AUTH", "true", false, nil},
		{"PGPASSWORD", "postgres", true, nil},
		{"PGPASSWORD", "fakefakefakefakefake", true, []string{"fakefakefakefakefake"}},
		{"SSH_AUTH_SOCK", "/tmp/ssh-a1b2c3d4e5/agent.77", true, nil},
		{"TOKEN_FILE", `C:\Users\me\token`, true, nil},
		{"SECRET", "/" + fakeRandom, true, []string{"/" + fakeRandom}},
		{"AUTHORIZATION", "Bearer " + fake, true, []string{fake}},
		{"HTTPS_PROXY", "http://proxy.example:3128", false, nil},
		{"HTTPS_PROXY", "http://me:fake%40pass@proxy.example:3128", true, []string{"fake%40pass", "fake@pass"}},
		{"DATABASE_URL", "postgres://postgres:postgres@localhost/db", true, nil},
		{"DATABASE_URL", "postgres://me:${DB_PASSWORD}@localhost/db", true, nil},
		{"REMOTE", "ssh://git@example.com:22/a@b", false, nil},
		{"GOPROXY", "https://a.example,https://me:" + fake + "@b.example", true, []string{fake}},
		{"SENTRY_DSN", "https://" + fakeRandom + "@example.com/1", true, []string{fakeRandom}},
		{"WEBHOOK_URL", "https://example.com/hooks/" + fakeRandom, true, []string{fakeRandom}},
		{"FEED", "https://example.com/?a=b&access_token=" + fake, true, []string{fake}},
		{"DB", "Server=db;User Id=me;Password=" + fake + ";", true, []string{fake}},
		{"LS_COLORS", "di=01;34:*passwd=38;5:*.key=1", false, nil},
		{"ANYTHING", "use " + token, true, []string{token}},
		{"ANYTHING", fakeOwn, true, []string{fakeOwn}},
		{"ANYTHING", "npm_config_something_rather_long", false, nil},
		{"COMMIT", fakeRandom, false, nil},
		{"ANYTHING", pem("EC PRIVATE KEY", "\n"), true, []string{fakeLine}},
		{"PRIVATE_KEY", pem("PRIVATE KEY", "\r\n"), true, []string{fakeLine}},
		{"ANYTHING", pem("CERTIFICATE", "\n"), false, nil},
	} {
		if got := IsCredential(c.name, c.value); got != c.credential {
			t.Errorf("IsCredential(%s, %q) = %v", c.name, c.value, got)
		}
		if got := Values(c.name, c.value); !slices.Equal(got, c.secrets) {
			t.Errorf("Values(%s, %q) = %q, want %q", c.name, c.value, got, c.secrets)
		}
	}
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for content, want := range map[string][]string{
		"\ufeffTOKEN=fake-0001\r\nexport B_SECRET = 'fake #02' # note\r\n": {"fake #02", "fake-0001"},
		"PASSWORD=fake#0001 # note\n# OLD_TOKEN=fake-0002\n":               {"fake#0001", "fake-0002"},
		`SECRET="fake\"0001"`: {`fake"0001`, `fake\"0001`},
		"A=\"unclosed\nTOKEN=\"fake-0001\"\nSECRET=\nKEY=${OTHER_VALUE}": {"fake-0001"},
		"SALT=" + fakeRandom + "\nDB=mysql://me:" + fake + "@db/app":     {fake, fakeRandom},
		"SIGNER=\"" + pem("PRIVATE KEY", "\n") + "\"\nTOKEN=" + fake:     {fakeLine, fake},
		`{"private_key": "` + pem("PRIVATE KEY", `\n`) + `"}`:            {fakeLine},
		pem("OPENSSH PRIVATE KEY", "\r\n"):                               {fakeLine},
		pem("PUBLIC KEY", "\n"):                                          nil,

		"NODE_ENV=production\nURL=http://localhost:3000\nREGION=eu-central-1\nAPP=MyFineApplicationName\n" +
			"BUCKET=my-app-uploads-2024\nDATA=/var/lib/app\nEMAIL=someone@example.com\nTOKEN= # ask for one\n": nil,
	} {
		if got := FromFile([]byte(content)); !slices.Equal(got, want) {
			t.Errorf("FromFile(%q) = %q, want %q", content, got, want)
		}
	}
}

func TestAnyFileGivesOnlyUsableSecrets(t *testing.T) {
	testenv.Seed(t)
	pieces := strings.Split("TOKEN=|=|\"|'|\\|\n| |#|://|@|:|%|\xff|é|-----BEGIN |PRIVATE KEY-----|"+fakeRandom, "|")
	rapid.Check(t, func(t *rapid.T) {
		for _, secret := range FromFile([]byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "file"), ""))) {
			if got := setOf(secret).String(secret); got != marker {
				t.Fatalf("%q is redacted as %q", secret, got)
			}
		}
	})
}
