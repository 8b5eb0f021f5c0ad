//go:build !linux

package deploy_test

func (f *fleet) checkMemory() { f.t.Log("only Linux tells the most memory that a process has held") }
