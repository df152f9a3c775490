package autostart

import "testing"

func TestAServiceAccountHasTheSIDThatWindowsGivesIt(t *testing.T) {
	const want = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
	if id, err := accountID("TrustedInstaller"); err != nil || id.String() != want {
		t.Errorf("got %v and %v, not %s", id, err, want)
	}
}
