package fix

import (
	"context"
	"slices"
	"sort"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A search looks for the fixes of one workload.
type search struct {
	Question
	workload cluster.Workload
	// answer is that of the question as it was asked.
	answer     *cluster.Result
	existing   func() cluster.Objects
	trialsLeft int
	fixes      []Fix
}

// An idea is some edits that may help together.
type idea []edit

// mostCauses is how many of the nearest nodes give ideas.
const mostCauses = 8

func (s *search) run(ctx context.Context) error {
	if err := s.raiseQuota(ctx); err != nil {
		return err
	}
	for _, ideas := range [][]idea{s.relaxedBudgets(), s.otherStrategies()} {
		if err := s.takeFirst(ctx, ideas); err != nil {
			return err
		}
	}
	pod := s.waitingPod()
	if pod == nil {
		return nil
	}
	decision, err := s.answer.Snapshot.Decide(ctx, pod, s.Options.Options)
	if err != nil {
		return err
	}
	causes := decision.Causes()
	causes = causes[:min(len(causes), mostCauses)]
	for _, cause := range causes {
		if err := s.removeObstacles(ctx, pod, cause); err != nil {
			return err
		}
	}
	return s.addNodes(ctx, causes)
}

// waitingPod returns a pod of the workload that ends without a node, or nil.
func (s *search) waitingPod() *v1.Pod {
	for _, p := range s.answer.Pods {
		if p.Workload == s.workload && p.Node == "" {
			return s.answer.Snapshot.Pod(p.Pod.Namespace, p.Pod.Name)
		}
	}
	return nil
}

// removeObstacles tries an edit for each of a node's obstacles, if it knows one for all of them.
func (s *search) removeObstacles(ctx context.Context, pod *v1.Pod, cause cluster.Cause) error {
	node := s.answer.Snapshot.Node(cause.Node)
	var edits idea
	var shortages []nodefit.Shortage
	for _, o := range cause.Obstacles {
		x, _ := o.Details.(*nodefit.Explanation)
		var e *edit
		switch {
		case o.Policy == cluster.PolicyTopologySpread || o.Policy == cluster.PolicyPodAffinity:
			e = s.addMatchLabelKeys(o.Policy, pod)
		case x == nil:
		case x.Cordoned:
			e = s.uncordon(node.Name)
		case x.UntoleratedTaint != "":
			e = tolerate(pod, node, x.UntoleratedTaint)
		case x.OutsideAffinity:
			e = correctSelector(pod, s.answer.Snapshot.Nodes())
		case len(x.Shortages) > 0:
			shortages = x.Shortages
			continue
		}
		if e == nil {
			return nil
		}
		edits = append(edits, *e)
	}
	if shortages == nil {
		return s.takeFirst(ctx, []idea{edits})
	}
	moves, err := s.movesFrom(ctx, pod, append([]string{cause.Node}, cause.Others...))
	if err != nil {
		return err
	}
	if err := s.takeFirst(ctx, eachWith(edits, moves)); err != nil {
		return err
	}
	return s.takeSmallest(ctx, eachWith(edits, lowerRequests(pod, shortages)))
}

func eachWith(common idea, alternatives []edit) (ideas []idea) {
	for _, e := range alternatives {
		ideas = append(ideas, append(slices.Clip(common), e))
	}
	return ideas
}

// takeFirst keeps the first of the ideas that helps.
func (s *search) takeFirst(ctx context.Context, ideas []idea) error {
	for _, i := range ideas {
		if fix, err := s.confirm(ctx, i); err != nil || fix != nil {
			s.keep(fix)
			return err
		}
	}
	return nil
}

// takeSmallest is for ideas that grow from one to the next, and needs few trials.
func (s *search) takeSmallest(ctx context.Context, ideas []idea) (err error) {
	var smallest *Fix
	sort.Search(len(ideas), func(i int) bool {
		var fix *Fix
		if err == nil {
			fix, err = s.confirm(ctx, ideas[i])
		}
		if fix != nil {
			smallest = fix
		}
		return fix != nil
	})
	s.keep(smallest)
	return err
}

func (s *search) keep(fix *Fix) {
	if fix != nil {
		s.fixes = append(s.fixes, *fix)
	}
}

// isNew reports false for an idea that includes all the kinds of an earlier fix.
func (s *search) isNew(i idea) bool {
	return !slices.ContainsFunc(s.fixes, func(fix Fix) bool {
		return !slices.ContainsFunc(fix.Kinds, func(kind Kind) bool {
			return !slices.ContainsFunc(i, func(e edit) bool { return e.kind == kind })
		})
	})
}

// confirm returns the idea as a fix if the simulation shows that it helps, or else nil.
func (s *search) confirm(ctx context.Context, i idea) (*Fix, error) {
	if !s.isNew(i) {
		return nil, nil //nolint:nilnil // it is no fix
	}
	t, err := s.try(ctx, i)
	if err == nil && t != nil && !s.helps(t.result) {
		// Not every controller replaces a Pending pod when its template changes.
		if stale := s.stalePods(i); len(stale) > 0 {
			t, err = s.try(ctx, append(slices.Clip(i), edit{summary: "delete its Pending pods", deletes: stale}))
		}
	}
	if err != nil || t == nil || !s.helps(t.result) {
		return nil, err
	}
	return &t.fix, nil
}

// stalePods returns the Pending pods that a StatefulSet or ReplicaSet would keep in spite of an idea.
func (s *search) stalePods(i idea) (keys []cluster.Key) {
	editsPods := slices.ContainsFunc(i, func(e edit) bool { return e.editPods != nil })
	movesPods := slices.ContainsFunc(i, func(e edit) bool { return e.movesOff != "" })
	if !editsPods || movesPods || !slices.Contains([]string{"StatefulSet", "ReplicaSet", "ReplicationController"}, s.workload.Kind) {
		return nil
	}
	for _, pod := range s.Snapshot.PodsOn("") {
		if s.Snapshot.WorkloadOf(pod) == s.workload {
			keys = append(keys, keyOf(pod))
		}
	}
	return keys
}

// helps reports whether the workload's trouble is over, and nothing has got worse.
func (s *search) helps(result *cluster.Result) bool {
	type trouble struct {
		code    verdict.Code
		subject cluster.Workload
	}
	known := map[trouble]bool{}
	for _, f := range s.answer.Findings {
		subject := subjectOf(s.Snapshot, f)
		if subject != s.workload || f.Effect != verdict.EffectNo {
			known[trouble{f.Code, subject}] = true
		}
	}
	return !slices.ContainsFunc(result.Findings, func(f verdict.Finding) bool {
		subject := subjectOf(s.Snapshot, f)
		if subject == s.workload && f.Effect == verdict.EffectNo {
			return true
		}
		matters := f.Effect != verdict.EffectNone || f.Code == verdict.Preempted || f.Code == verdict.DaemonsLost
		return matters && !known[trouble{f.Code, subject}]
	})
}
