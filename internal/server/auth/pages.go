package auth

import (
	"html"
	"io"
	"net/http"
	"strings"

	"errand/internal/server/httplimit"
)

const (
	pageStart = `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Errand</title><link rel="icon" href="data:,">
<body style="font:16px/1.6 system-ui,sans-serif;max-width:34em;margin:20vh auto;padding:0 1.5em;overflow-wrap:anywhere"><main><h1>Errand</h1>
`
	signInLabel = `Sign in · <span lang="zh">登录</span>`
	linkHelp    = `<p>For a sign-in link, send <code>/web</code> to the bot in a direct chat, or run <code>errand status</code> where Errand is installed. A link works once.
<p lang="zh">私聊机器人发送 <code>/web</code>，或在安装 Errand 的机器上运行 <code>errand status</code>，即可获得登录链接。链接只能使用一次。`
)

// writePage sends a page. content is HTML, so the caller must escape any text in it.
func writePage(w http.ResponseWriter, status int, content string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, pageStart+content+"</main>\n")
}

// writeConfirmation sends the page whose button uses a link. It names the person, in case the link is someone else's.
func writeConfirmation(w http.ResponseWriter, person string) {
	writePage(w, http.StatusOK, `<form method="post"><p><strong>`+html.EscapeString(person)+`</strong></p><button style="font:inherit">`+signInLabel+`</button></form>`)
}

// writeSignInPage sends the ways to sign in. problem is plain text that says why an attempt has failed, or empty.
func (a *Authenticator) writeSignInPage(w http.ResponseWriter, status int, problem string) {
	var content string
	if problem != "" {
		content = `<p role="alert">You are not signed in: ` + html.EscapeString(problem) + `.</p>`
	}
	if a.Access.Config().SignIn.OIDC != nil {
		content += `<p><a href="` + providerPath + `" style="display:inline-block;padding:.4em 1.2em;border:1px solid;border-radius:.4em;text-decoration:none">` + signInLabel + `</a></p>`
	}
	writePage(w, status, content+linkHelp)
}

func (a *Authenticator) writeUnauthorized(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	switch {
	case strings.HasPrefix(r.Header.Get("Accept"), "text/html"):
		a.writeSignInPage(w, http.StatusUnauthorized, "")
	case r.URL.Path == signInPath:
		httplimit.WriteProblem(w, http.StatusUnauthorized, "a sign-in link works once, for a short time; /web in a direct chat or errand status gives a new one")
	default:
		httplimit.WriteProblem(w, http.StatusUnauthorized, "send Authorization: Bearer TOKEN, with your own token if it has not expired or been revoked, "+
			"or with the token from errand.yaml or from the file named token in the data directory")
	}
}
