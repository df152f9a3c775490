package link

import (
	"errors"
	"strings"
	"testing"
)

func TestAProxyIsReadOrRefusedButNeverPassedOver(t *testing.T) {
	t.Setenv("NO_PROXY", "inside.test")
	t.Setenv("no_proxy", "inside.test")
	t.Setenv("https_proxy", "")
	route := Route{Proxy: true}
	for text, want := range map[string]string{
		"proxy.test:3128": "proxy.test:3128", "HTTP://me:s3cr%40t@proxy.test/": "proxy.test:80", "https://proxy.test": "proxy.test:443",
		"http://me:s3cr%sure@proxy.test": "", "http://me:s3cr#t/pw@proxy.test": "", "http://me:123/s3cr@proxy.test": "", "socks5://proxy.test": "",
	} {
		t.Setenv("HTTPS_PROXY", " "+text+" ")
		proxy, err := route.proxyFor("server.test:7400")
		if want == "" && (!errors.Is(err, ErrProxy) || strings.Contains(err.Error(), "s3cr")) || want != "" && (proxy == nil || proxy.Host != want) {
			t.Errorf("%q gives %v, %v", text, proxy, err)
		}
		for _, exempt := range []string{"inside.test:7400", "127.0.0.1:7400"} {
			if proxy, err := route.proxyFor(exempt); proxy != nil || err != nil {
				t.Errorf("%q, for %s, gives %v, %v", text, exempt, proxy, err)
			}
		}
	}
}
