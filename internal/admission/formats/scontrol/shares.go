package scontrol

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const (
	sharesCommand = "sshare -a -P"
	sharesFix     = "give the output of " + sharesCommand + ", unchanged"
	rootAccount   = "root"
)

// ReadShares reads the output of sshare, in place of any that was read before. The name is for messages.
func (s *Settings) ReadShares(name string, text io.Reader) error {
	r := &sharesReader{places: map[string]int{}, usersOf: map[string]bool{}}
	if err := eachLine(name, text, r.line); err != nil {
		return err
	}
	if r.table == nil {
		return fault.At(name, 0, "has no header with Account and RawShares", sharesFix)
	}
	if len(r.accounts) == 0 {
		return fault.At(name, 0, "lists no account", sharesFix)
	}
	s.accounts, s.usage = r.accounts, r.usage
	const note = "users whose share is \"parent\" count as having a share of 1 in their account"
	if r.sawParentUser && !slices.Contains(s.notices, note) {
		s.notices = append(s.notices, note)
	}
	return nil
}

type sharesReader struct {
	table    *table
	clusters int
	accounts []cluster.Customer
	usage    []cluster.Usage
	places   map[string]int // in accounts
	// path is the accounts above the next row. sshare indents each level by one more space.
	path []string
	// usersOf marks the accounts that have no share of their own: root, and those whose share is "parent". Their
	// children count as their parent's, and each stays as a customer only for its own users, with the sum of their shares.
	usersOf       map[string]bool
	sawParentUser bool
}

func (r *sharesReader) line(text string, _ int) error {
	if strings.HasPrefix(text, "CLUSTER:") {
		r.clusters++
	}
	heading := tableOf(text)
	isHeader := heading.has("Account") && heading.has("RawShares")
	switch {
	case r.clusters > 1 || isHeader && len(r.accounts) > 0:
		return fault.Usage("a second listing begins here", "give that of one cluster, as with "+sharesCommand+" -M NAME")
	case isHeader:
		r.table = heading
		return nil
	case r.table == nil || strings.Trim(text, " \t|") == "" || r.table.takeRuler(text):
		return nil
	case r.table.hasBars && !r.table.isRow(text):
		return fault.Usage(fmt.Sprintf("the row does not have the header's %d fields", len(r.table.headings)), sharesFix)
	case !r.table.hasBars && len(r.table.columns) != len(r.table.headings):
		return fault.Usage("the columns are separated by neither bars nor a line of dashes", sharesFix)
	}
	return r.row(text)
}

func (r *sharesReader) row(text string) error {
	cell := func(heading string) string { return strings.TrimSpace(r.table.cell(text, heading)) }
	indented, account, user := r.table.cell(text, "Account"), cell("Account"), cell("User")
	depth := len(indented) - len(strings.TrimLeft(indented, " "))
	if err := cmp.Or(r.table.checkUncut(account, sharesCommand), r.table.checkUncut(user, sharesCommand)); err != nil {
		return err
	}
	isUser := user != "" || !r.table.has("User") && depth > 0 && depth <= len(r.path) && r.path[depth-1] == account
	switch {
	case account == "":
		return fault.Usage("the row names no account", sharesFix)
	case depth > len(r.path) || isUser && (depth == 0 || r.path[depth-1] != account) || depth == 0 && len(r.path) > 0 && r.path[0] == rootAccount:
		return fault.Usage("the indentation does not show which account "+spelling.Quote(cmp.Or(user, account))+" belongs to", sharesFix+", without -U")
	case depth > cluster.MaxCustomerDepth:
		return fault.Usage(fmt.Sprintf("the accounts are over %d deep", cluster.MaxCustomerDepth), "model a part of the tree, with sshare -A")
	}
	r.path = r.path[:depth]
	share, inherits := 1.0, strings.EqualFold(cell("RawShares"), "parent")
	if isRoot := account == rootAccount && !isUser; isRoot {
		inherits = true
	} else if !inherits {
		var err error
		if share, err = whole("RawShares", cell("RawShares")); err != nil {
			return err
		}
	}
	if !isUser {
		return r.addAccount(account, share, inherits)
	}
	r.sawParentUser = r.sawParentUser || inherits
	return r.addUser(account, user, share, cell("RawUsage"))
}

func (r *sharesReader) addAccount(name string, share float64, inherits bool) error {
	if _, repeated := r.places[name]; repeated {
		return fault.Usage("account "+spelling.Quote(name)+" is listed twice", sharesFix)
	}
	account := cluster.Customer{Name: name, Share: share}
	for _, above := range r.path {
		if !r.usersOf[above] {
			account.Parent = above
		}
	}
	r.usersOf[name], r.places[name] = inherits, len(r.accounts)
	r.accounts, r.path = append(r.accounts, account), append(r.path, name)
	return nil
}

// addUser adds up the rows of a user who has one for each partition.
func (r *sharesReader) addUser(accountName, user string, share float64, rawUsage string) error {
	account := &r.accounts[r.places[accountName]]
	if account.Users == nil {
		account.Users = map[string]float64{}
		if r.usersOf[accountName] {
			account.Share = 0
		}
	}
	if r.usersOf[accountName] {
		account.Share += share
	}
	if user == "" { // the listing has no such column
		return nil
	}
	account.Users[user] += share
	used, err := strconv.ParseFloat(cmp.Or(rawUsage, "0"), 64)
	if err != nil || !(used >= 0) || math.IsInf(used, 1) {
		return fault.Usage("RawUsage "+spelling.Quote(rawUsage)+" is not a number", sharesFix)
	}
	if last := len(r.usage) - 1; last >= 0 && r.usage[last].Customer == accountName && r.usage[last].User == user {
		r.usage[last].Amount += used
	} else if used > 0 {
		r.usage = append(r.usage, cluster.Usage{Customer: accountName, User: user, Amount: used})
	}
	return nil
}
