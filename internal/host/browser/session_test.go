package browser

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"image/png"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// findRef finds a control in a page's list, by its role and name.
func findRef(t *testing.T, page Page, role, name string) string {
	t.Helper()
	found := regexp.MustCompile(`(?m)^- (e\d+) ` + regexp.QuoteMeta(fmt.Sprintf("%s %q", role, name))).FindStringSubmatch(page.Markdown)
	if found == nil {
		t.Fatalf("no %s %q in:\n%s", role, name, page.Markdown)
	}
	return found[1]
}

const shop = `<!doctype html><title>Shop</title><body style="background: rgb(0, 128, 0)">
<h1>Stock</h1><p id="stock">Loading</p><p id="live"></p><p class="off">unseen</p><style>.off { display: none }</style>
<pre>a
  b</pre>
<div id="card"></div><iframe srcdoc="<button onclick='this.textContent = &quot;Pressed in the frame&quot;'>Framed</button>"></iframe>
<form action="/order" method="post">
  <label>Item <input name="item" value="old"></label> <input name="gone" value="old" placeholder="Remark">
  <input type="password" name="pin" value="sesame" aria-label="PIN"> <input type="date" name="day" title="Day">
  <label>Size <select name="size"><option value="s">Small<option value="l">Large</select></label>
  <label><input type="checkbox" name="gift"> Gift</label> <button>Order</button> <button disabled>Later</button>
</form>
<div style="position: relative"><button>Under</button><div style="position: absolute; inset: 0">Cookies?</div></div>
<div style="height: 3000px"></div>
<span style="cursor: pointer" id="remove">Remove</span> <a href="/help" target="_blank">Help</a>
<script>
  document.cookie = "basket=1";
  console.warn("low on", 3, {a: 1});
  fetch("/stock").then((r) => r.text()).then((text) => { stock.textContent = text; missing() });
  new WebSocket("ws://" + location.host + "/live").onmessage = (e) => { live.textContent = e.data; console.log(e.data) };
  card.attachShadow({mode: "open"}).innerHTML = "<b>In the shadow</b>";
  remove.addEventListener("click", (e) => { if (e.isTrusted && confirm("Sure?")) remove.replaceWith("Removed") });
  window.getComputedStyle = null;
</script>`

func TestSession(t *testing.T) {
	f := newChromiumFixture(t)
	if f == nil {
		return
	}
	f.serve("/stock", "text/plain", "还有 3 件")
	f.page("/help", `<title>Help</title><button onclick="window.close()">Done</button>`)
	f.mux.HandleFunc("/live", func(rw http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(rw, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte("Pushed"))
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	})
	f.mux.HandleFunc("/order", func(rw http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		rw.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprintf(rw, "<pre>%s</pre>", html.EscapeString(fmt.Sprint(r.PostForm, r.Cookies())))
	})
	s, ctx := f.Session(f.note), t.Context()
	contains(t, errorOf(s.Read(ctx)), "no page is open")
	wantAbsent(t, f.allNotes(), "started")

	page := f.must(s.Open(ctx, f.page("/shop", shop)))
	contains(t, page, "Shop", "# Stock", "还有 3 件", "**In the shadow**", "```\na\n  b\n```", "Order {"+findRef(t, page, "button", "Order")+"}",
		`textbox "Item" = "old"`, `password "PIN", filled`, `select "Size" = "Small", options ["Small" "Large"]`, `button "Later", disabled`)
	wantAbsent(t, page, "unseen", "Loading", "sesame")
	f.waitForNote("console log: Pushed")
	contains(t, f.must(s.Read(ctx)), "Pushed")
	contains(t, f.allNotes(), "console warning: low on 3 Object", "ReferenceError: missing is not defined", "200 GET "+f.url("/stock"))

	shot, err := s.Screenshot(ctx)
	check(t, err)
	image, err := png.Decode(bytes.NewReader(shot))
	check(t, err)
	if r, g, _, _ := image.At(1000, 700).RGBA(); image.Bounds().Dx() != viewportWidth || image.Bounds().Dy() != viewportHeight || r != 0 || g>>8 != 128 {
		t.Errorf("the screenshot is %v, with %v for its background", image.Bounds(), image.At(1000, 700))
	}

	contains(t, errorOf(s.Click(ctx, findRef(t, page, "button", "Under"))), `covered by a div ("Cookies?")`)
	contains(t, errorOf(s.Click(ctx, findRef(t, page, "button", "Later"))), "disabled")
	contains(t, errorOf(s.Click(ctx, `"); alert(1); ("`)), "not on the page")
	contains(t, errorOf(s.Click(ctx, "")), "a target is")
	contains(t, errorOf(s.Type(ctx, findRef(t, page, "button", "Order"), "a", false)), "takes no text")
	contains(t, errorOf(s.Type(ctx, findRef(t, page, "select", "Size"), "Huge", false)), `no option "Huge"`)
	contains(t, errorOf(s.Type(ctx, findRef(t, page, "date", "Day"), "tomorrow", false)), "2030-12-31")

	contains(t, f.must(s.Click(ctx, findRef(t, page, "button", "Framed"))), "Pressed in the frame")
	contains(t, f.must(s.Click(ctx, findRef(t, page, "clickable", "Remove"))), `A dialog was accepted: "Sure?"`, "Removed")
	help := f.must(s.Click(ctx, findRef(t, page, "link", "Help")))
	contains(t, f.must(s.Click(ctx, findRef(t, help, "button", "Done"))), "# Stock")

	contains(t, f.must(s.Click(ctx, findRef(t, page, "checkbox", "Gift"))), `checkbox "Gift", checked`)
	f.must(s.Type(ctx, findRef(t, page, "select", "Size"), "Large", false))
	f.must(s.Type(ctx, findRef(t, page, "date", "Day"), "2030-01-02", false))
	f.must(s.Type(ctx, "[name=gone]", "", false))
	contains(t, f.must(s.Type(ctx, findRef(t, page, "textbox", "Item"), `茶 "<b>`, true)),
		f.url("/order"), `map[day:[2030-01-02] gift:[on] gone:[] item:[茶 "<b>] pin:[sesame] size:[l]] [basket=1]`)
	wantAbsent(t, f.allNotes(), "sesame", "茶")

	contains(t, f.must(s.Open(ctx, f.url("/none"))), "HTTP 404", "page not found")
	contains(t, f.must(s.Open(ctx, f.serve("/json", "application/json", `{"a": "<b>中"}`))), "```\n{\"a\": \"<b>中\"}\n```")
	contains(t, f.must(s.Open(ctx, f.serve("/gbk", "text/html; charset=gbk", "\xc4\xe3\xba\xc3<a href=/>x</a>"))), "你好")
	contains(t, errorOf(s.Click(ctx, findRef(t, page, "button", "Framed"))), "not on the page")
	contains(t, errorOf(s.Open(ctx, "http://nowhere.test/")), "no such host")
	contains(t, f.must(s.Open(ctx, f.serve("/xml", "application/xml", "<a><b>one</b></a>"))), "```\n<a><b>one</b></a>\n```")
	contains(t, f.must(s.Open(ctx, f.serve("/text", "text/plain", "今天下午开会"))), "今天下午开会")
	contains(t, f.must(s.Open(ctx, f.page("/blob", `<iframe id="f"></iframe><iframe title="Map" src="data:text/html,<script>console.log('data')</script>"></iframe>
		<script>f.src = URL.createObjectURL(new Blob(["From a blob"], {type: "text/html"}))</script>`))), "From a blob", "Frame: Map")
	f.mux.HandleFunc("/empty", func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusBadGateway) })
	contains(t, errorOf(s.Open(ctx, f.url("/empty"))), "HTTP 502")
	f.mux.HandleFunc("/locked", func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("WWW-Authenticate", `Basic realm="a"`)
		http.Error(rw, "sign in", http.StatusUnauthorized)
	})
	contains(t, fmt.Sprint(s.Open(ctx, f.url("/locked"))), "AUTH")
	untrusted := httptest.NewUnstartedServer(f.mux)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	f.allow(untrusted.Listener.Addr().String())
	contains(t, errorOf(s.Open(ctx, untrusted.URL)), "ERR_CERT_AUTHORITY_INVALID")

	for line := range strings.Lines(f.allNotes()) {
		if (strings.HasPrefix(line, "connected") || strings.HasPrefix(line, "cannot reach")) && !strings.Contains(line, "127.0.0.1:") && !strings.Contains(line, "nowhere.test") {
			t.Errorf("Chromium went somewhere of its own accord: %s", line)
		}
	}
}

// Chromium sometimes does not respond to a click that closes its tab. A promise that never resolves has the
// same effect every time.
func TestACallEndsWithItsTab(t *testing.T) {
	f := newChromiumFixture(t)
	if f == nil {
		return
	}
	s, ctx := f.Session(f.note), t.Context()
	f.must(s.Open(ctx, f.page("/first", `First <a href="`+f.page("/second", "Second")+`" target="_blank">Next</a>`)))
	contains(t, f.must(s.Click(ctx, "a")), "Second")
	err := s.withChromium(ctx, callInteracts, func(ctx context.Context, c *chromium) error {
		second, err := c.currentTab()
		check(t, err)
		return c.call(ctx, second.session, evaluate{Expression: "window.close(); window.never = new Promise(() => {})", Await: true}, nil)
	})
	if !isProtocolError(err) {
		t.Fatalf("the call gave %v", err)
	}
	contains(t, f.must(s.Read(ctx)), "First")
}
