package train

import (
	"context"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train/approx"
	"github.com/usher/usher/internal/admission/learn/train/setup"
)

var treeTeachers = []string{approx.BasisTeacher, approx.AggregationTeacher}

var treeMethod = Method{
	Name:          "tree",
	Summary:       "a small decision tree, fitted to the decisions of basis or aggregation",
	Variants:      treeTeachers,
	Budget:        24_000_000,
	Discounts:     true,
	AssumesSteady: true,
	Train:         trainTree,
}

func trainTree(ctx context.Context, s *workload.Scenario, o setup.Options) (policy.Rule, error) {
	teachers := treeTeachers
	if o.Variant != "" {
		teachers = []string{o.Variant}
	}
	return approx.Tree(ctx, s, o, teachers), nil
}
