package ledger

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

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
	place      string // for messages; without the password
	writable   bool
	readFormat int           // the ledger's, if it is not writable
	silence    time.Duration // that is allowed of its leaders
	prepared   atomic.Bool
	readers    *sql.DB
	// electors has the connections that lead or ask who does, so that listings cannot keep them waiting.
	electors *sql.DB
}

// OpenPostgres opens the ledger in a PostgreSQL database, and makes its tables if need be.
// A database that is away is no error: Lead fails until it is back, and then does the rest.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	db, err := newPostgres(url, true)
	if err != nil {
		return nil, err
	}
	if err := db.prepare(ctx); err != nil && (ctx.Err() != nil || !isAway(err)) {
		return nil, errors.Join(err, db.close())
	}
	return newStore(db), nil
}

// ReadPostgres opens a ledger that exists, and changes nothing in its database, which may be a standby.
func ReadPostgres(ctx context.Context, url string) (*Store, error) {
	db, err := newPostgres(url, false)
	if err != nil {
		return nil, err
	}
	err = db.prepare(ctx)
	if err == nil {
		_, err = checkHead(ctx, db, 0)
	}
	if err != nil {
		return nil, errors.Join(asLoss(db.place, err), db.close())
	}
	return newStore(db), nil
}

// AcceptLossInPostgres lets a ledger that has lost rows be used again. It says what was wrong, or "" if nothing was.
func AcceptLossInPostgres(ctx context.Context, url string) (string, error) {
	db, err := newPostgres(url, true)
	if err != nil {
		return "", err
	}
	defer db.close() //nolint:errcheck // it never fails
	sign, err := acceptWhatIsLeft(ctx, db, 0)
	switch {
	case errors.Is(err, ErrNotLeader): // so another replica finds it whole
		return "", nil
	case damageIn(err) != "":
		return "", fault.Usage("too little is left of the ledger in "+db.place+" to go on with: "+damageIn(err).Error(),
			"restore a backup, or drop the remaining usher_ tables to start with an empty ledger")
	}
	return string(sign), err
}

func newPostgres(url string, writable bool) (*postgresDB, error) {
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
	if writable && config.ValidateConnect == nil {
		// Otherwise the first host that answers is taken, even a standby.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "usher"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// The best plan for a listing depends on its bounds, so readers keep no plans.
	reading := config.Copy()
	reading.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db := &postgresDB{
		place:    "PostgreSQL at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))),
		writable: writable,
		silence:  silenceAllowed,
		readers:  stdlib.OpenDB(*reading),
		electors: stdlib.OpenDB(*config),
	}
	for _, pool := range []*sql.DB{db.readers, db.electors} {
		pool.SetMaxOpenConns(postgresReaders)
		pool.SetMaxIdleConns(postgresReaders)
		pool.SetConnMaxIdleTime(time.Minute)
	}
	return db, nil
}

func (db *postgresDB) location() string { return db.place }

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
	s.sql = inFormat(db.readFormat, s.sql)
	return queryBriefly(ctx, db.readers, s, read)
}

func (db *postgresDB) leaderAddress(ctx context.Context) (string, error) {
	var address text
	err := queryBriefly(ctx, db.electors, sqlWith("SELECT address FROM usher_head WHERE EXISTS (SELECT FROM "+leaderLocks+")"), into(&address))
	return string(address), err
}

// acknowledge does nothing: the replicas, which all follow the position, are the witnesses.
func (db *postgresDB) acknowledge(int64) error { return nil }

// noteLoss deposes the leader and marks the head, so that the loss outlasts this process. If that fails, as it does
// where the table is gone, each replica has to notice the loss for itself.
func (db *postgresDB) noteLoss(sign damage) {
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	if db.writable {
		_, _ = db.electors.ExecContext(ctx,
			"UPDATE usher_head SET epoch = epoch + 1, head = (jsonb_build_object('lost', $1::text) || head::jsonb)::text", string(sign))
	}
}

func (db *postgresDB) close() error {
	// Closing a connection fails only if it is broken already, which loses nothing.
	_, _ = db.readers.Close(), db.electors.Close()
	return nil
}
