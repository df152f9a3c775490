package agent

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestWhichPowerSuppliesMeanBattery(t *testing.T) {
	const battery = "BAT0/type=Battery BAT0/status=Discharging "
	for files, want := range map[string]bool{
		"":                                    false,
		battery + "AC/type=Mains AC/online=0": true,
		battery + "AC/type=Mains AC/online=1": false,
		battery + "BAT0/scope=Device":         false,
		"BAT0/type=Battery BAT0/status=Full":  false,
	} {
		supplies := fstest.MapFS{}
		for file := range strings.FieldsSeq(files) {
			name, text, _ := strings.Cut(file, "=")
			supplies[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if discharging(supplies) != want {
			t.Errorf("%s: want %v", files, want)
		}
	}
}
