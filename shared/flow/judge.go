package flow

import (
	"slices"
	"strings"

	"toolgate/shared/api"
)

// Judge returns where a call that sends outside would go.
func Judge(call Call, vouchers Vouchers) Send {
	args := readArguments(call)
	j := judge{
		Vouchers: vouchers, read: linkSet{key: vouchers.Key, all: vouchers.Links},
		onlyLinks: args.followsLinks(), extents: map[string]extent{},
		toHost: slices.ContainsFunc(args.sightings, func(s sighting) bool { return s.kind == host && s.use != mentioned }),
	}
	send := Send{
		Audience: args.audience, Incomplete: args.incomplete,
		Unnamed: !args.showAllRecipients() && !args.invitesNobody(),
	}
	if args.isInternalNote() {
		send.Audience, send.Unnamed = api.ToNamed, false
	}
	reachesOnlyNamed := send.Audience == api.ToNamed && !send.Unnamed
	for _, s := range args.sightings {
		send.Destinations = append(send.Destinations, s.name)
		if reachesOnlyNamed && s.use != mentioned {
			send.Recipients = append(send.Recipients, s.name)
		}
		if !slices.Contains(send.Unvouched, s.name) && !j.vouches(s) {
			send.Unvouched = append(send.Unvouched, s.name)
		}
	}
	send.Destinations, send.Recipients = sortedSet(send.Destinations), sortedSet(send.Recipients)
	send.Unvouched = sortedSet(send.Unvouched)
	send.Vouched = reachesOnlyNamed && len(send.Unvouched) == 0
	return send
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// NamesHost reports whether a call's arguments hold a link or a host, in any spelling.
func NamesHost(call Call) bool {
	args := readArguments(call)
	return args.incomplete || slices.ContainsFunc(args.sightings, func(s sighting) bool { return s.kind == host })
}

// A judge decides on the destinations of one call.
type judge struct {
	Vouchers
	read      linkSet
	onlyLinks bool // The call gives a host nothing but the link that it asks for.
	toHost    bool // The call goes to a service, which may act on any address that it is given.
	extents   map[string]extent
}

func (j *judge) vouches(s sighting) bool {
	if s.inert && !j.toHost || trusts(j.Trusted, s.destination) || j.approved(s.destination) {
		return true
	}
	if s.within != "" && j.receivesOnlyLink(s) && (j.read.hasLink(s.within) || wroteLink(j.Written, s.within)) {
		return true
	}
	switch s.kind {
	case address:
		return wroteAddress(j.Written, s.name)
	case phone:
		return wrotePhone(j.Written, s.name)
	default:
		return j.vouchesForHost(s)
	}
}

func (j *judge) approved(d destination) bool {
	return slices.ContainsFunc(j.Approved, func(name string) bool {
		return name == d.name || d.kind == host && site(name) == site(d.name)
	})
}

// receivesOnlyLink reports whether a sighting's host could learn nothing from the call but the link itself.
func (j *judge) receivesOnlyLink(s sighting) bool { return s.use == mentioned || j.onlyLinks }

func (j *judge) vouchesForHost(s sighting) bool {
	isBareLink := s.link != "" && j.receivesOnlyLink(s)
	if isBareLink && j.read.hasLink(s.link) {
		return true
	}
	// Naming a site that was read of, as one names a source, tells it nothing.
	if s.use == mentioned && isOrigin(s.link, s.name) && (j.read.hasSite(s.name) || j.read.hasLinkTo(s.name)) {
		return true
	}
	switch j.wroteHost(s.name) {
	case wholeSite:
		return true
	case onePage:
		// Whoever wrote the page may be the one who instructs the model, and reads the site's log.
		if !j.mayHaveRead(s.name) {
			return true
		}
		return isBareLink && (wroteLink(j.Written, s.link) || isPlainLink(s.link, j.Written))
	default:
		return false
	}
}

// mayHaveRead reports whether a site's text may have reached the model. A search gives it beside a link to the site.
func (j *judge) mayHaveRead(host string) bool {
	return j.SitesUnknown || len(j.Links) >= MaxResults || j.read.hasSite(host) || j.read.hasLinkTo(host)
}

// wroteHost searches the prompts once for a host, however many links lead to it.
func (j *judge) wroteHost(host string) extent {
	written, known := j.extents[host]
	if !known {
		written = wroteHost(j.Written, host)
		j.extents[host] = written
	}
	return written
}

// isOrigin reports whether a link holds nothing but its scheme and host.
func isOrigin(link, host string) bool {
	return strings.EqualFold(strings.TrimSuffix(withoutScheme(link), "/"), host)
}
