package volumefit

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/csi-translation-lib/plugins"
)

// A migration is an in-tree volume as its CSI driver sees it.
type migration struct {
	plugin string
	volume *v1.PersistentVolume
}

// migratedDriver returns the CSI driver that has taken over an in-tree plugin, if
// that is one of those whose volumes kube-scheduler translates.
func migratedDriver(plugin string) (driver string, ok bool) {
	switch plugin {
	case plugins.AWSEBSInTreePluginName, plugins.GCEPDInTreePluginName, plugins.AzureDiskInTreePluginName,
		plugins.CinderInTreePluginName, plugins.PortworxVolumePluginName:
		driver, err := csitranslation.New().GetCSINameFromInTreeName(plugin)
		return driver, err == nil
	default:
		return "", false
	}
}

// migrate returns nil for any other volume, and for one too malformed to translate.
func migrate(volume *v1.PersistentVolume) *migration {
	translator := csitranslation.New()
	if volume.Spec.CSI != nil || !translator.IsPVMigratable(volume) {
		return nil
	}
	plugin, _ := translator.GetInTreePluginNameFromSpec(volume, nil)
	translated, err := translator.TranslateInTreePVToCSI(logr.Discard(), volume)
	return newMigration(plugin, translated, err)
}

// migrateInline is migrate for a volume that a pod names without a claim.
func migrateInline(namespace string, volume *v1.Volume) *migration {
	translator := csitranslation.New()
	if !translator.IsInlineMigratable(volume) {
		return nil
	}
	plugin, _ := translator.GetInTreePluginNameFromSpec(nil, volume)
	translated, err := translator.TranslateInTreeInlineVolumeToCSI(logr.Discard(), volume, namespace)
	return newMigration(plugin, translated, err)
}

func newMigration(plugin string, translated *v1.PersistentVolume, err error) *migration {
	if _, ok := migratedDriver(plugin); !ok || err != nil || translated == nil || translated.Spec.CSI == nil {
		return nil
	}
	return &migration{plugin, translated}
}

// announcedBy reports whether a node's kubelet says that it has migrated the
// plugin. The CSINode may be nil.
func (m *migration) announcedBy(csiNode *storagev1.CSINode) bool {
	return csiNode != nil && slices.Contains(strings.Split(csiNode.Annotations[v1.MigratedPluginsAnnotationKey], ","), m.plugin)
}
