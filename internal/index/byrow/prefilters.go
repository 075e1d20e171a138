package byrow

// PreFilters are the plugins, in order, that may reject a pod or narrow its nodes
// before any filter runs. If nil, they are those whose filters are on.
//
// Only a KubeSchedulerConfiguration can turn on a plugin's PreFilter without its Filter,
// or the reverse. So a policy's options embed this list under an unexported name: package
// cluster can set it, and it stays out of the public API.
type PreFilters []string

func (p *PreFilters) set(plugins []string) { *p = plugins }

// SetPreFilters sets the [PreFilters] that the options embed.
func SetPreFilters(options interface{ set([]string) }, plugins []string) { options.set(plugins) }
