// Package config reads the file in which an MCP client keeps its servers.
//
// The clients agree on the outline of that file, and differ in its details. Whatever one of them writes is either
// read with that client's meaning, or refused with its line. No error quotes a value, since any value may be a secret.
package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"toolgate/infra/connector/bridge"
	"toolgate/infra/toolgate/console"
	"toolgate/shared/tunnel"
)

// MaxBytes is the limit on the size of the file, and of each envFile that it names.
const MaxBytes = 2 << 20

// A File is what a configuration file says.
type File struct {
	Servers []Server // In the file's order.
	Notes   []string // What the file has outside its servers, and a reader might expect to be served.

	Workspace string // The folder of the project that it belongs to.
}

// A Server is one entry of the file. One that is off or has a fault has nothing in its Spec but the name.
type Server struct {
	bridge.Spec
	Off     bool     // It is switched off.
	Fault   error    // Why it cannot be served. It names the file, the line and the server.
	Ignored []string // Its keys that mean nothing here, such as a client's autoApprove.
	Notes   []string // Its values that may not mean what their writer expects. Each is placed like a Fault.

	endpoints []string // For LeaveOut. A server with a fault has them too.
}

// Usable reports whether the server is to be served.
func (s Server) Usable() bool { return !s.Off && s.Fault == nil }

// Specs returns the servers that are to be served.
func (f File) Specs() []bridge.Spec {
	var specs []bridge.Spec
	for _, server := range f.Servers {
		if server.Usable() {
			specs = append(specs, server.Spec)
		}
	}
	return specs
}

// Faults returns the fault of each server that has one.
func (f File) Faults() []error {
	var faults []error
	for _, server := range f.Servers {
		if server.Fault != nil {
			faults = append(faults, server.Fault)
		}
	}
	return faults
}

// Read reads a file with the variables of this process. It fails for a fault of the whole file.
// A fault within one server is that server's, so that the caller can decide whether to serve the others.
func Read(path string) (File, error) {
	text, err := console.ReadText(path, MaxBytes)
	if err != nil {
		return File{}, err
	}
	machine, err := thisMachine(path)
	if err != nil {
		return File{}, err
	}
	return parse(source{name: console.Named(path), text: text}, machine)
}

func parse(src source, machine machine) (File, error) {
	root, err := src.parse()
	if err != nil {
		return File{}, err
	}
	found, err := findEntries(root)
	if err != nil {
		return File{}, src.locate(err, "")
	}
	file := File{Workspace: machine.workspace}
	for _, note := range found.notes {
		file.Notes = append(file.Notes, src.locate(note, "").Error())
	}
	on := 0
	for _, entry := range found.entries {
		var notes []string
		note := func(remark error) {
			if len(notes) < maxNotes {
				notes = append(notes, src.locate(remark, entry.name).Error())
			}
		}
		server, err := readServer(entry, variables{machine: machine, note: note})
		server.Notes = notes
		if err != nil {
			server = Server{Spec: bridge.Spec{Name: entry.name}, Fault: src.locate(err, entry.name)}
		}
		if !server.Off {
			on++
			server.endpoints = endpointsOf(entry, machine)
		}
		if on > tunnel.MaxServers {
			return File{}, src.locate(entry.faultf("a connector serves at most %d servers", tunnel.MaxServers), "")
		}
		file.add(server, entry, src)
	}
	if on == 0 {
		return File{}, fmt.Errorf("%s has no server that is switched on", src.name)
	}
	return file, nil
}

// add takes a server once if the file has it twice, as a file that is kept for two clients does.
// If the two differ, neither is served: a client would take the last, and the reader sees the first.
func (f *File) add(server Server, at entry, src source) {
	i := slices.IndexFunc(f.Servers, func(earlier Server) bool { return earlier.Name == server.Name })
	if i < 0 {
		f.Servers = append(f.Servers, server)
		return
	}
	earlier := f.Servers[i]
	if server.Fault == nil && earlier.Off == server.Off && reflect.DeepEqual(earlier.Spec, server.Spec) {
		return
	}
	twice := at.faultf("an earlier server has this name too: rename or remove one")
	f.Servers[i] = Server{Spec: bridge.Spec{Name: server.Name}, Fault: src.locate(twice, server.Name)}
	if slices.Equal(earlier.endpoints, server.endpoints) {
		f.Servers[i].endpoints = server.endpoints
	}
}

// A fault is an error at a place in the file.
type fault struct {
	offset int
	error
}

// locate puts the file, the line and the server, if there is one, before the text of a fault.
func (s source) locate(err error, server string) error {
	place := s.name
	if at, placed := errors.AsType[fault](err); placed {
		place += fmt.Sprint(", line ", s.line(at.offset))
	}
	if server != "" {
		place += fmt.Sprintf(", server %.80q", server)
	}
	return fmt.Errorf("%s: %w", place, err)
}
