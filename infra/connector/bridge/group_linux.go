package bridge

import "syscall"

// dieWithParent has a program killed if the connector is. Its own children see their input end.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
