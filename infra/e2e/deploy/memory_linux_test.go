package deploy_test

import (
	"fmt"
	"os"
	"strings"

	"toolgate/infra/e2e/rig"
)

// checkMemory requires that no instance has ever held more than three quarters of the function's memory.
// The rest is for what Lambda itself runs there.
func (f *fleet) checkMemory() {
	f.t.Helper()
	mostKB := 0
	for _, in := range f.instances {
		status := rig.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", in.process.Pid)))(f.t)
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var peakKB int
		rig.Must(fmt.Sscan(rest, &peakKB))(f.t)
		mostKB = max(mostKB, peakKB)
	}
	size := f.function.Properties.MemorySize
	f.t.Logf("an instance of %s has held %d of its %d MB", f.function.Properties.CodeURI, mostKB>>10, size)
	rig.Equal(f.t, "that leaves a quarter", mostKB>>10 <= size*3/4, true)
}
