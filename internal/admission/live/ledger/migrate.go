package ledger

import (
	"context"
	"database/sql"
	_ "embed" // for the migrations
	"fmt"

	"github.com/pressly/goose/v3"

	"github.com/usher/usher/internal/fault"
)

//go:embed migrations/0001_ledger.sql
var migration1 string

//go:embed migrations/0002_counterfactuals.sql
var migration2 string

// migrations[i] takes a ledger from format i to format i+1. A released one never changes.
var migrations = []string{migration1, migration2}

const migrationsTable = "usher_migrations"

// migrate brings the ledger to the latest format. The caller keeps other processes from doing so at once.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, translate func(string) string) error {
	var steps []*goose.Migration
	for i, script := range migrations {
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, translate(script))
			return err
		}}
		steps = append(steps, goose.NewGoMigration(int64(i+1), up, nil))
	}
	provider, err := goose.NewProvider(dialect, db, nil, goose.WithGoMigrations(steps...),
		goose.WithTableName(migrationsTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// readFormat returns a ledger's format, and refuses one from a newer usher.
func readFormat(ctx context.Context, db *sql.DB, name string) (int, error) {
	var format int
	if err := db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+migrationsTable).Scan(&format); err != nil {
		return 0, err
	}
	if format > len(migrations) {
		return 0, fault.Usage(
			fmt.Sprintf("the ledger in %s has format %d, from a newer usher; this one reads up to format %d", name, format, len(migrations)),
			"upgrade usher, or restore a backup from before the upgrade")
	}
	return format, nil
}
