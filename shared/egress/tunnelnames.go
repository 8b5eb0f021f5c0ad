package egress

// IsTunnelName reports whether a tunnel can have a name.
func IsTunnelName(name string) bool { return tunnelName.MatchString(name) }

// SplitTunnelURL is TunnelNames for a text, which may be any URL or none.
func SplitTunnelURL(raw string) (tunnel, server string, isTunnel bool) {
	u, err := ParseServer(raw)
	if err != nil || !IsTunnel(u) {
		return "", "", false
	}
	tunnel, server = TunnelNames(u)
	return tunnel, server, true
}
