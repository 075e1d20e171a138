package placement

import (
	"slices"
	"sync"

	"github.com/schedpolicy/schedpolicy/internal/immutable"
	"github.com/schedpolicy/schedpolicy/internal/nodeset"
)

// siteRows holds each node's site in an array, which is several times faster to
// sweep than the inventory's trie.
type siteRows struct {
	nodes *nodeset.Table
	sites []*site
}

// at returns nil for an unknown node.
func (r siteRows) at(row int32) *site {
	if row == nodeset.None {
		return nil
	}
	return r.sites[row]
}

// rebase lets forks share one layout of the rows, made on first use, and lay over it
// only the sites that have changed since. It starts a new one once those are many,
// or if the nodes themselves changed. The ledger's batch must be at its end.
func (l *Ledger) rebase(nodesChanged bool) {
	if !nodesChanged && l.changed.Len() <= l.sites.Len()/16 {
		return
	}
	nodes, sites := l.nodes, l.sites
	l.changed, l.base = immutable.Map[string, *site]{}, sync.OnceValue(func() siteRows {
		table := nodes.Table()
		rows := siteRows{table, make([]*site, table.Len())}
		for row, name := range table.Names {
			rows.sites[row] = sites.At(name)
		}
		return rows
	})
}

func (l *Ledger) rows() siteRows {
	if l.base == nil {
		return siteRows{nodes: l.nodes.Table()}
	}
	rows := l.base()
	if l.changed.Len() > 0 {
		rows.sites = slices.Clone(rows.sites)
	}
	for name, s := range l.changed.All() {
		if row := rows.nodes.Row(name); row != nodeset.None {
			rows.sites[row] = s
		}
	}
	return rows
}
