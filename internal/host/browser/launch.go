package browser

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"errand/internal/config"
	"errand/internal/host/proc"
)

// proxyHost is the only name that Chromium can resolve.
const proxyHost = "proxy.invalid"

// noBypass makes Chromium use its proxy for loopback and link-local addresses too.
const noBypass = "<-loopback>"

// findChromium looks for Chromium, Chrome or Edge where they are usually installed.
func findChromium() (config.Command, error) {
	names := []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"}
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Chromium", "Google Chrome", "Microsoft Edge"} {
			names = append(names, "/Applications/"+app+".app/Contents/MacOS/"+app)
		}
	case "windows":
		for _, program := range []string{`Chromium\Application\chrome.exe`, `Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if folder := os.Getenv(variable); folder != "" {
					names = append(names, filepath.Join(folder, program))
				}
			}
		}
	}
	for _, name := range names {
		if program, err := proc.Find(name, "", nil); err == nil {
			return config.Command{program}, nil
		}
	}
	return nil, errors.New("found no Chromium, Chrome or Edge; install one, or set browser.command")
}

// environment keeps the path of the temporary folder short enough for the socket that Chromium creates in it.
func environment() map[string]string {
	if runtime.GOOS == "linux" && len(os.TempDir()) > 40 {
		return map[string]string{"TMPDIR": "/tmp"}
	}
	return nil
}

// preferences restrict pages to web schemes, because Chromium would pass a mailto: link to another program
// without asking. They also stop error pages from contacting the vendor, and make UTF-8 the default charset.
const preferences = `{
	"policy": {"url_blocklist": ["*"], "url_allowlist": ["http://*", "https://*", "about://*", "blob://*", "data://*"]},
	"alternate_error_pages": {"enabled": false},
	"intl": {"charset_default": "UTF-8"}
}`

func makeProfile(folder string) error {
	folder = filepath.Join(folder, "Default")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "Preferences"), []byte(preferences), 0o600)
}

// flags returns Chromium's arguments. Pages get the local proxy when their browser context is created. All
// other traffic of Chromium goes to a proxy that does not exist. If a system policy replaces either proxy,
// the resolver rules still block every name and address.
func flags(setup proc.Setup, profile, proxyAddress string) []string {
	all := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-startup-window",

		"--proxy-server=http://nowhere.invalid", "--proxy-bypass-list=" + noBypass,
		"--host-resolver-rules=MAP " + proxyHost + " " + proxyAddress + ", MAP * ~NOTFOUND",
		"--disable-quic",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",

		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
		"--disable-extensions", "--disable-default-apps", "--disable-component-extensions-with-background-pages",
		"--no-first-run", "--password-store=basic", "--use-mock-keychain", "--deny-permission-prompts",
		"--breakpad-dump-location=" + setup.Temp, "--disable-gpu", "--mute-audio", "--disable-auto-reload",
		"--disable-features=" + strings.Join([]string{
			"MediaRouter", "DialMediaRouteProvider", "WebRtcHideLocalIpsWithMdns", // multicast
			"AutofillServerCommunication", "OptimizationHints", "Translate", "AimEnabled", "AimServerEligibilityEnabled", "PreconnectToSearch", // requests to the vendor
			"HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "HttpsFirstModeIncognito", // warning pages that need a person
			"BackForwardCache", "Prerender2", // pages that appear without load events
			"WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI", // extra processes for the browser's own UI
		}, ","),
	}
	if runtime.GOOS == "windows" {
		all = append(all, "--remote-debugging-io-pipes="+setup.In+","+setup.Out)
	}
	if os.Geteuid() == 0 {
		all = append(all, "--no-sandbox") // Chromium does not start as root with its sandbox.
	}
	return all
}
