package testnet

import "net/http"

// WebDriver's names for some keys.
const (
	Backspace = "\ue003"
	Tab       = "\ue004"
	Enter     = "\ue007"
)

// Site is the address of a server's pages, with a slash at its end.
func (p *Process) Site() string {
	p.t.Helper()
	return p.Await(`serving the dashboard" url=(\S+)`)[1]
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Do("/url", Object{"url": url})
}

// Await waits until a JavaScript condition holds.
func (b *Browser) Await(condition string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Log("the page says:", b.Eval("document.body.innerText"))
		}
	}()
	Until(b.t, condition, func() bool { return b.Eval("Boolean("+condition+")") == "true" })
}

// Click clicks on an element, as a person would.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	for _, id := range b.find(selector) {
		b.Do("/element/"+id+"/click", Object{})
	}
}

// DoubleClick clicks twice in quick succession.
func (b *Browser) DoubleClick(selector string) {
	b.t.Helper()
	element := b.find(selector)
	b.request(http.MethodPost, "/execute/sync", Object{"script": `arguments[0].scrollIntoView({block: "center"})`, "args": []any{element}}, nil)
	down, up := Object{"type": "pointerDown", "button": 0}, Object{"type": "pointerUp", "button": 0}
	actions := []Object{{"type": "pointerMove", "origin": element, "x": 0, "y": 0}, down, up, down, up}
	b.Do("/actions", Object{"actions": []Object{{"type": "pointer", "id": "mouse", "actions": actions}}})
}

// find returns WebDriver's reference to an element, whose one value is the element's id.
func (b *Browser) find(selector string) (element map[string]string) {
	b.t.Helper()
	b.request(http.MethodPost, "/element", Object{"using": "css selector", "value": selector}, &element)
	return element
}

// Press types keys.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	var actions []Object
	for _, key := range keys {
		actions = append(actions, Object{"type": "keyDown", "value": string(key)}, Object{"type": "keyUp", "value": string(key)})
	}
	b.Do("/actions", Object{"actions": []Object{{"type": "key", "id": "keys", "actions": actions}}})
}

// Resize gives the current tab a screen. Firefox has no phone's mode, and takes only the size.
func (b *Browser) Resize(width, height int, phone bool) {
	b.t.Helper()
	if b.Kind == Firefox {
		b.bidi("browsingContext.setViewport", Object{"context": b.Tab(), "viewport": Object{"width": width, "height": height}}, nil)
		return
	}
	b.DevTools("Emulation.setDeviceMetricsOverride", Object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone})
}

// Tab returns the name of the tab that commands go to.
func (b *Browser) Tab() (name string) {
	b.t.Helper()
	b.request(http.MethodGet, "/window", nil, &name)
	return name
}

// NewTab opens a tab, and turns to it.
func (b *Browser) NewTab() {
	b.t.Helper()
	var opened struct{ Handle string }
	b.request(http.MethodPost, "/window/new", Object{"type": "tab"}, &opened)
	b.Do("/window", Object{"handle": opened.Handle})
}

// CloseTab closes the current tab, and turns to another.
func (b *Browser) CloseTab(next string) {
	b.t.Helper()
	b.request(http.MethodDelete, "/window", Object{}, nil)
	b.Do("/window", Object{"handle": next})
}

// Volunteer lends one core on a site's page.
func (b *Browser) Volunteer(site, name string) {
	b.t.Helper()
	b.Open(site + "volunteer")
	b.Await(`!byId("offer").hidden`)
	b.Eval(`(cores.value = 1, byId("name").value = "` + name + `")`)
	b.Click("#start")
}
