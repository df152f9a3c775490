package agent

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

func onBattery() (bool, error) { return discharging(os.DirFS("/sys/class/power_supply")), nil }

// discharging reads the kernel's power supplies. A mouse's battery has the scope Device, and
// a laptop's may discharge for a while on mains, to spare itself.
func discharging(supplies fs.FS) (found bool) {
	entries, _ := fs.ReadDir(supplies, ".") // a server has none
	for _, e := range entries {
		read := func(name string) string {
			text, _ := fs.ReadFile(supplies, path.Join(e.Name(), name))
			return strings.TrimSpace(string(text))
		}
		switch kind := read("type"); {
		case read("scope") == "Device":
		case kind == "Battery" || kind == "UPS":
			found = found || read("status") == "Discharging"
		case read("online") == "1":
			return false
		}
	}
	return found
}
