//go:build unix && !linux

package bridge

import "syscall"

// dieWithParent can do nothing here. If the connector is killed, a program sees its input end.
func dieWithParent(*syscall.SysProcAttr) {}
