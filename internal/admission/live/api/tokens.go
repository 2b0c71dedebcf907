package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"os"
	"strings"

	"github.com/usher/usher/internal/fault"
)

// Tokens are the secrets that callers show. With none, every caller on this machine may do anything.
type Tokens struct {
	Admin  string // may do everything
	Submit string // may submit, resize, release, report load and read
	Read   string
}

// TokensFromEnvironment reads USHER_TOKEN, USHER_SUBMIT_TOKEN and USHER_READ_TOKEN.
func TokensFromEnvironment() Tokens {
	return Tokens{Admin: os.Getenv("USHER_TOKEN"), Submit: os.Getenv("USHER_SUBMIT_TOKEN"), Read: os.Getenv("USHER_READ_TOKEN")}
}

// A role may do all that the ones before it may.
type role int

const (
	noRole role = iota
	readRole
	submitRole
	adminRole
)

func (r role) tokens() string {
	return [...]string{readRole: "any token", submitRole: "the submit or the admin token", adminRole: "the admin token"}[r]
}

// A key holds a token's hash, so that comparing it does not give away its length either.
type key struct {
	hash [sha256.Size]byte
	role role
}

type keyring []key

func newKeyring(t Tokens) (keyring, error) {
	var keys keyring
	for r, token := range [...]string{readRole: t.Read, submitRole: t.Submit, adminRole: t.Admin} {
		if token == "" {
			continue
		}
		// A token that was read from a file often ends in a newline, which no header could carry.
		if token = strings.TrimSpace(token); token == "" {
			return nil, fault.Usage("a token is blank", "set it to the output of: openssl rand -hex 32")
		}
		if keys.roleOf(token) != noRole {
			return nil, fault.Usage("two roles have the same token", "give USHER_TOKEN, USHER_SUBMIT_TOKEN and USHER_READ_TOKEN different values")
		}
		keys = append(keys, key{sha256.Sum256([]byte(token)), role(r)})
	}
	return keys, nil
}

func (k keyring) empty() bool { return len(k) == 0 }

// roleOf takes the same time whichever key matches, if any does.
func (k keyring) roleOf(token string) role {
	hash, found := sha256.Sum256([]byte(token)), int(noRole)
	for i := range k {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], k[i].hash[:]), int(k[i].role), found)
	}
	return role(found)
}

func (k keyring) heldBy(r *http.Request) role {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return noRole
	}
	return k.roleOf(strings.TrimSpace(token))
}

func (k keyring) require(needed role, next http.Handler) http.Handler {
	if k.empty() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch held := k.heldBy(r); {
		case held == noRole:
			w.Header().Set("WWW-Authenticate", `Bearer realm="usher"`)
			writeProblem(w, http.StatusUnauthorized, "the token is missing or wrong; send Authorization: Bearer TOKEN")
		case held < needed:
			writeProblem(w, http.StatusForbidden, "this call needs "+needed.tokens())
		default:
			next.ServeHTTP(w, r)
		}
	})
}
