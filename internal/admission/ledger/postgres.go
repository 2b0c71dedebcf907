package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/usher/usher/internal/fault"
)

const (
	// answerWithin is how long the database may take over one round trip.
	answerWithin = 5 * time.Second

	postgresReaders = 4
	oldestPostgres  = 14 // the first with idle_session_timeout

	// An advisory lock has two keys: one of these, and one that differs by schema.
	leaderLock    = "1970497650" // "ushr"
	migrationLock = "1970497651"
)

// leaderLocks is the row of pg_locks for the leader's lock, if anyone has it.
const leaderLocks = `pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2
	AND classid = ` + leaderLock + ` AND objid = 'usher_head'::regclass::oid
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

type postgresDB struct {
	name    string // for messages; without the password
	readers *sql.DB
	// electors has the connections that lead or ask who does, so that listings cannot keep them waiting.
	electors *sql.DB
}

// OpenPostgres opens the ledger in a PostgreSQL database, and makes its tables if need be.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	// An unescaped password spills into the host or the database's name, which messages show.
	if err != nil || strings.Contains(config.Host, "@") || config.Password == "" && strings.Contains(config.Database, "@") {
		// The parser's message quotes the URL, and cannot always tell which part is the password.
		return nil, fault.Usage("the database URL is not valid, or names a certificate that cannot be read",
			"write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with any of @ : / ? # % in the password percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		// It applies to each host of the URL, and must leave time for the next.
		config.ConnectTimeout = answerWithin / 2
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "usher"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// The best plan for a listing depends on its bounds, so readers keep no plans.
	reading := config.Copy()
	reading.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db := &postgresDB{
		name:     "PostgreSQL at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
		readers:  stdlib.OpenDB(*reading),
		electors: stdlib.OpenDB(*config),
	}
	for _, pool := range []*sql.DB{db.readers, db.electors} {
		pool.SetMaxOpenConns(postgresReaders)
		pool.SetMaxIdleConns(postgresReaders)
		pool.SetConnMaxIdleTime(time.Minute)
	}
	if err := db.prepare(ctx); err != nil {
		_ = db.close()
		if fault.IsInput(err) {
			return nil, err
		}
		return nil, fmt.Errorf("open the ledger in %s: %w", db.name, err)
	}
	return &Store{db}, nil
}

func (db *postgresDB) prepare(ctx context.Context) error {
	var (
		version           int
		encoding          string
		hasSchema, exists bool
	)
	err := db.query(ctx, sqlWith(`SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		current_schema() IS NOT NULL, to_regclass(?) IS NOT NULL`, migrationsTable), into(&version, &encoding, &hasSchema, &exists))
	switch {
	case err != nil:
		return err
	case version < oldestPostgres:
		return fault.Usage(fmt.Sprintf("%s is version %d", db.name, version), fmt.Sprintf("use version %d or later", oldestPostgres))
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fault.Usage(fmt.Sprintf("the database in %s has the encoding %s", db.name, encoding), "create one with ENCODING 'UTF8'")
	case !hasSchema:
		return fault.Usage("no schema of the search_path exists in "+db.name, "create it with CREATE SCHEMA")
	case exists:
		brief, cancel := context.WithTimeout(ctx, answerWithin)
		defer cancel()
		if current, err := isCurrent(brief, db.readers, db.name); err != nil || current {
			return err
		}
	}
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

// numbered turns each "?" into $1, $2 and so on.
func numbered(text string) string {
	var out strings.Builder
	for i, part := range strings.Split(text, "?") {
		if i > 0 {
			out.WriteString("$" + strconv.Itoa(i))
		}
		out.WriteString(part)
	}
	return out.String()
}

// queryable is a pool, a connection or a transaction.
type queryable interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func queryBriefly(ctx context.Context, on queryable, s statement, read func(*sql.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	rows, err := on.QueryContext(ctx, numbered(s.sql), s.args...)
	if err != nil {
		return err
	}
	return readRows(rows, read)
}

func (db *postgresDB) query(ctx context.Context, s statement, read func(*sql.Rows) error) error {
	return queryBriefly(ctx, db.readers, s, read)
}

func (db *postgresDB) leaderAddress(ctx context.Context) (string, error) {
	var address text
	err := queryBriefly(ctx, db.electors, sqlWith("SELECT address FROM usher_head WHERE EXISTS (SELECT FROM "+leaderLocks+")"), into(&address))
	return string(address), err
}

func (db *postgresDB) close() error {
	// Closing a connection fails only if it is broken already, which loses nothing.
	_, _ = db.readers.Close(), db.electors.Close()
	return nil
}
