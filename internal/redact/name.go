package redact

import (
	"slices"
	"strings"
)

// IsCredential reports whether an environment variable holds a credential or gives access to one.
// It goes by the words of the name (GITHUB_TOKEN, PGPASSWORD, SSH_AUTH_SOCK), and under any name
// by the value: a URL or connection string with a password, a private key, a well-known token.
func IsCredential(name, value string) bool {
	return isCredentialName(name) && !isSwitch(value) || len(embedded(value)) > 0
}

func isCredentialName(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 {
		return false
	}
	whole := strings.Join(words, "_")
	switch {
	case among(whole, "GPG_AGENT_INFO KRB5CCNAME BW_SESSION"), strings.HasPrefix(whole, "OP_SESSION_"),
		strings.HasPrefix(whole, "AWS_CONTAINER_CREDENTIALS_"), strings.HasSuffix(whole, "WEBHOOK_URL"):
		return true
	case among(whole, "PWD OLD_PWD GIT_CONFIG_KEY GPG_KEY STARSHIP_SESSION_KEY XDG_SESSION_COOKIE"),
		strings.HasPrefix(whole, "PASSWORD_STORE_"), strings.HasPrefix(name, "npm_package_"):
		return false
	case among(words[len(words)-1], settingWords):
		return false
	}
	for i, word := range words {
		if word == "KEY" && i > 0 && !among(words[i-1], harmlessKeys) {
			return true
		}
		if among(word, secretWords) || endsInSecret(word) {
			return true
		}
	}
	return false
}

const (
	secretWords = "PASS PWD PW PAT JWT AUTH AUTHORIZATION BEARER COOKIE COOKIES CREDENTIAL CREDENTIALS CREDS " +
		"SECRETS DSN WEBHOOK MNEMONIC SSHPASS PGPASSFILE CONNECTIONSTRING"

	// These count also at the end of a longer word, as in PGPASSWORD.
	secretEndings = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE ASKPASS APIKEY ACCESSKEY ACCOUNTKEY AUTHKEY PRIVATEKEY SECRETKEY"

	// A name that ends in one of these is about a credential, and is not one: TOKEN_TTL.
	settingWords = "ENABLED DISABLED REQUIRED TTL TIMEOUT EXPIRY EXPIRATION LIMIT LENGTH SIZE COUNT TYPE MODE METHOD " +
		"PROVIDER ALGORITHM NAME USER USERNAME HOST PORT DOMAIN URL URI ENDPOINT REGION HELPER PREFIX " +
		"EMAIL ISSUER AUDIENCE DRIVER"

	harmlessKeys = "PUBLIC PUB PUBLISHABLE CACHE SORT PARTITION PRIMARY FOREIGN HOT PREFIX"
)

func endsInSecret(word string) bool {
	for ending := range strings.FieldsSeq(secretEndings) {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

// wordsOf splits a name into upper-case words, without the numbers that tell copies apart.
func wordsOf(name string) []string {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r > 127 || classOf(byte(r)) == other })
	for i, word := range words {
		words[i] = strings.TrimRight(word, "0123456789")
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

func isSwitch(value string) bool { return among(strings.ToLower(value), "true false yes no on off") }

// among reports whether word is in a list with a space between its words.
func among(word, list string) bool {
	for w := range strings.SplitSeq(list, " ") {
		if w == word {
			return true
		}
	}
	return false
}
