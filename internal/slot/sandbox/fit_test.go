package sandbox

import (
	"math"
	"strings"
	"testing"
)

func TestTheTightestLimitDecidesHowManySlotsFit(t *testing.T) {
	for _, c := range []struct {
		files, threads uint64
		slots          int
		says           string
	}{
		{1344, math.MaxUint64, 160, ""},
		{1024, math.MaxUint64, 120, "only 120 of 160 slots fit the limit of 1024 open files; raise it to 1344 with `ulimit -n`"},
		{1024, 512, 56, "`ulimit -u`"},
		{256, 512, 24, "`ulimit -n`"},
		{20, 512, 1, "`ulimit -n`"},
	} {
		slots, warning := fit(160, []allowance{filesAllowance(c.files), threadsAllowance(c.threads)})
		if slots != c.slots || !strings.Contains(warning, c.says) || (warning == "") != (c.says == "") {
			t.Errorf("%+v: got %d and %q", c, slots, warning)
		}
	}
}
