package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// copyTo copies every table, as of one moment, into a new SQLite ledger.
func (db *postgresDB) copyTo(ctx context.Context, path string) (err error) {
	target, err := openSQLite(ctx, path, true, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.close()) }()
	to, err := target.connect(ctx)
	if err != nil {
		return err
	}
	defer to.close()

	from, err := db.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = from.Rollback() }()
	if err := to.exec(ctx, []statement{sqlWith("DELETE FROM usher_head")}); err != nil {
		return err
	}
	head := newLayout("usher_head", "epoch, address, head", "")
	for _, table := range []*layout{head, requests.layout, idEntries.layout,
		nodes.layout, policies.layout, switches.layout, events.layout, accounts.layout, tallies.layout} {
		if err := db.copyTable(ctx, table, from, to); err != nil {
			return fmt.Errorf("copy %s: %w", table.name, err)
		}
	}
	// The copy has to be one file, and closing would not report a failure to make it so.
	return to.exec(ctx, []statement{sqlWith("PRAGMA wal_checkpoint(TRUNCATE)")})
}

func (db *postgresDB) copyTable(ctx context.Context, table *layout, from *sql.Tx, to session) error {
	declare := "DECLARE all_" + table.name + " NO SCROLL CURSOR FOR " + inFormat(db.readFormat, table.selectAll) + " ORDER BY 1"
	if err := queryBriefly(ctx, from, sqlWith(declare), nil); err != nil {
		return err
	}
	fetch := sqlWith(fmt.Sprintf("FETCH %d FROM all_%s", pageRows, table.name))
	values, fields := make([]any, pageRows*table.width), make([]any, table.width)
	for {
		filled := 0
		err := queryBriefly(ctx, from, fetch, func(rows *sql.Rows) error {
			for i := range fields {
				fields[i] = &values[filled+i]
			}
			filled += table.width
			return rows.Scan(fields...)
		})
		if err != nil || filled == 0 {
			return err
		}
		if err := to.exec(ctx, append(table.insertValues([]statement{begin}, values[:filled]), commit)); err != nil {
			return err
		}
	}
}
