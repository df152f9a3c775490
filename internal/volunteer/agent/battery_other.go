//go:build !linux && !darwin && !windows

package agent

import "errors"

func onBattery() (bool, error) { return false, errors.ErrUnsupported }
