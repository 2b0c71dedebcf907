package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/usher/usher/internal/fault"
)

// SQLSTATE codes.
var (
	// Starting or stopping, shut down, crashed, and out of connections.
	awayCodes = []string{"57P03", "57P01", "57P02", "53300"}
	// No such role or no entry in pg_hba.conf, a wrong password, and no such database.
	refusedCodes = []string{"28000", "28P01", "3D000"}
	// No such table or column, and corrupt data or index.
	damageCodes = []string{"42P01", "42703", "XX001", "XX002"}
)

func isPostgresDamage(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(damageCodes, failure.Code)
}

// isAway reports whether a failure may pass by itself.
func isAway(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains(awayCodes, failure.Code)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrReadOnlyConnection)
}

// prepare checks the database and brings the ledger to the latest format, unless that has been done.
func (db *postgresDB) prepare(ctx context.Context) error {
	if db.prepared.Load() {
		return nil
	}
	current, err := db.check(ctx)
	if err == nil && !current {
		err = db.migrate(ctx)
	}
	db.prepared.Store(err == nil)
	if err == nil || fault.IsInput(err) {
		return err
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains(refusedCodes, failure.Code) {
		return fault.Usage(db.place+" says: "+failure.Message, "check the role, password and database in the URL")
	}
	return fmt.Errorf("open the ledger in %s: %w", db.place, err)
}

// check reports whether the ledger has the latest format. If it has not, it may be migrated.
func (db *postgresDB) check(ctx context.Context) (current bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	if db.writable {
		if err := db.checkSessions(ctx); err != nil {
			return false, err
		}
	}
	var (
		version           int
		encoding, role    string
		schema            sql.NullString
		mayCreate, exists bool
	)
	err = db.query(ctx, sqlWith(`SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		quote_ident(current_user), quote_ident(current_schema()), has_schema_privilege(current_schema(), 'CREATE') IS TRUE, to_regclass(?) IS NOT NULL`,
		migrationsTable), into(&version, &encoding, &role, &schema, &mayCreate, &exists))
	switch {
	case err != nil:
		return false, err
	case version < oldestPostgres:
		return false, fault.Usage(fmt.Sprintf("%s is version %d", db.place, version), fmt.Sprintf("use version %d or later", oldestPostgres))
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return false, fault.Usage(fmt.Sprintf("the database in %s has the encoding %s", db.place, encoding), "create one with ENCODING 'UTF8'")
	case !schema.Valid:
		return false, fault.Usage("no schema of the search_path exists in "+db.place+", or the role may not use it", "run CREATE SCHEMA name AUTHORIZATION "+role)
	case exists:
		format, err := readFormat(ctx, db.readers, db.place)
		if !db.writable {
			db.readFormat = format
		}
		if usable := format == len(migrations) || db.readFormat > 0; err != nil || usable {
			return usable, err
		}
	}
	switch {
	case !db.writable:
		return false, fault.Usage(fmt.Sprintf("the schema %s in %s has no ledger", schema.String, db.place),
			"give the URL of `usher serve`, and run that on it first")
	case !mayCreate: // as is usual for the schema public, from version 15 on
		return false, fault.Usage(fmt.Sprintf("the role %s may not create tables in %s", role, db.place),
			fmt.Sprintf("have the database's owner run GRANT CREATE ON SCHEMA %s TO %s", schema.String, role))
	}
	return false, nil
}

// checkSessions refuses a pooler that lends out a session for a transaction at a time. The leader's lock
// and timeouts would stay on a session that others share. A busy pooler may escape this by chance.
func (db *postgresDB) checkSessions(ctx context.Context) error {
	var processes [2]int
	for i := range processes {
		conn, err := db.electors.Conn(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }() // only at the end, so that the second is another
		if err := conn.QueryRowContext(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&processes[i]); err != nil {
			return err
		}
	}
	if processes[0] == processes[1] {
		return fault.Usage(db.place+" is a pooler that shares one session among connections, and the leader's lock needs its own",
			"connect to PostgreSQL directly, or put the pooler in session mode")
	}
	return nil
}

func (db *postgresDB) migrate(ctx context.Context) error {
	// Goose's own lock leaves out the making of its table, and is the same for every schema.
	conn, err := db.electors.Conn(ctx)
	if err != nil {
		return err
	}
	defer discard(conn)
	if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock("+migrationLock+", oid::int) FROM pg_namespace WHERE nspname = current_schema()"); err != nil {
		return err
	}
	return migrate(ctx, db.readers, goose.DialectPostgres, func(script string) string { return script })
}
