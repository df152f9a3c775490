package wasi

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// A module imports wazero's WASI with two changes, so that it finds its files as a native program would.

const preview1 = wasi_snapshot_preview1.ModuleName

// adaptWASI replaces a runtime's WASI functions.
func adaptWASI(ctx context.Context, runtime wazero.Runtime) (api.Module, error) {
	original := runtime.Module(preview1)
	builder := runtime.NewHostModuleBuilder(preview1)
	for name, definition := range original.ExportedFunctionDefinitions() {
		function := definition.GoFunction().(api.GoModuleFunction)
		switch {
		case name == "fd_prestat_dir_name":
			function = namingWorkingFolder(function)
		case strings.HasPrefix(name, "path_"):
			function = allowingParents(function, definition.ParamNames())
		}
		builder.NewFunctionBuilder().WithGoModuleFunction(function, definition.ParamTypes(), definition.ResultTypes()).Export(name)
	}
	if err := original.Close(ctx); err != nil {
		return nil, err
	}
	return builder.Instantiate(ctx)
}

// preopens are the folders that a module starts with. Go's runtime makes each path absolute, and so uses the root.
// Other libraries know no working folder, and use the first or the last of all, which is therefore that folder.
func preopens(v *view) wazero.FSConfig {
	config := wazero.NewFSConfig()
	config = config.(sysfs.FSConfig).WithSysFSMount(preopen{view: v, isWorkingFolder: true}, "1")
	config = config.(sysfs.FSConfig).WithSysFSMount(preopen{view: v}, "/")
	return config.(sysfs.FSConfig).WithSysFSMount(preopen{view: v, isWorkingFolder: true}, "2")
}

// namingWorkingFolder tells a module "." for the digits in preopens. wazero itself would take that name for the root's.
func namingWorkingFolder(dirName api.GoModuleFunction) api.GoModuleFunc {
	return func(ctx context.Context, module api.Module, stack []uint64) {
		name, _ := module.Memory().Read(uint32(stack[1]), uint32(stack[2]))
		dirName.Call(ctx, module, stack)
		if succeeded := stack[0] == 0; succeeded && len(name) == 1 && name[0] != '/' {
			name[0] = '.'
		}
	}
}

// hiddenParent stands for ".." on its way through wazero, which refuses a path that climbs above its preopen.
// No file has this name. It is the view that keeps a module within its folders.
const hiddenParent = "\x00\x00"

// allowingParents hides each ".." in a function's paths for the length of a call. A path's length is the next parameter.
func allowingParents(function api.GoModuleFunction, parameters []string) api.GoModuleFunc {
	return func(ctx context.Context, module api.Module, stack []uint64) {
		var hidden [][]byte
		for i, parameter := range parameters {
			if strings.HasSuffix(parameter, "path") {
				name, _ := module.Memory().Read(uint32(stack[i]), uint32(stack[i+1])) // the function reports a bad address
				hidden = slices.Concat(hidden, hideParents(name))
			}
		}
		function.Call(ctx, module, stack)
		for _, part := range hidden {
			copy(part, "..")
		}
	}
}

// hideParents changes a path in place, and returns the parts that it has changed.
func hideParents(name []byte) (hidden [][]byte) {
	if len(name) > limit.Path {
		return nil
	}
	for part := range bytes.SplitSeq(name, []byte("/")) {
		if string(part) == ".." {
			copy(part, hiddenParent)
			hidden = append(hidden, part)
		}
	}
	return hidden
}
