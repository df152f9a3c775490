package tab

import (
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
)

func FuzzLimitMemory(f *testing.F) {
	const exported = "\x07\x05\x01\x01m\x02\x00"
	f.Add([]byte(wasmHeader + "\x01\x01\x00" + "\x05\x03\x01\x00\x02" + exported))
	f.Add([]byte(wasmHeader + "\x05\x88\x00\x01\x01\x82\x80\x00\xff\xff\x03" + exported))
	f.Add([]byte(wasmHeader + "\x05\x05\x02\x00\x02\x00\x02"))
	f.Fuzz(func(t *testing.T, module []byte) {
		engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
		defer engine.Close(t.Context())
		memory, err := findMemory(module)
		if err != nil {
			return
		}
		change, err := memory.limit(100 * wasmPage)
		if err != nil {
			return
		}
		limited := slices.Concat(module[:change.From], change.With, module[change.To:])
		if _, err := engine.CompileModule(t.Context(), module); err != nil {
			return
		}
		compiled, err := engine.CompileModule(t.Context(), limited)
		if err != nil {
			t.Fatal("a valid module was spoilt:", err)
		}
		for _, memory := range compiled.ExportedMemories() {
			if most, _ := memory.Max(); most != 100 && len(compiled.ImportedMemories()) == 0 {
				t.Fatalf("its memory may have %d pages", most)
			}
		}
	})
}
