package agent

import (
	"bytes"
	"os/exec"
)

func onBattery() (bool, error) {
	out, err := exec.Command("/usr/bin/pmset", "-g", "ps").Output()
	return bytes.Contains(out, []byte("'Battery Power'")) || bytes.Contains(out, []byte("'UPS Power'")), err
}
