package store

import (
	"cmp"
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// Incident returns the incident with that id, or the zero value.
func (s *Store) Incident(id string) (incident.Incident, error) {
	return view(s, func(tx *bolt.Tx) (incident.Incident, error) {
		return get[incident.Incident](tx, bucketIncidents, id)
	})
}

// Latest returns the node's latest incident, or the zero value.
func (s *Store) Latest(node string) (incident.Incident, error) {
	return view(s, func(tx *bolt.Tx) (incident.Incident, error) {
		return get[incident.Incident](tx, bucketIncidents, string(tx.Bucket(bucketLatest).Get([]byte(node))))
	})
}

// Active returns the incidents that are being followed, by node name.
func (s *Store) Active() ([]incident.Incident, error) {
	return view(s, func(tx *bolt.Tx) (active []incident.Incident, err error) {
		err = tx.Bucket(bucketLatest).ForEach(func(_, id []byte) error {
			inc, err := get[incident.Incident](tx, bucketIncidents, string(id))
			if inc.Active() {
				active = append(active, inc)
			}
			return err
		})
		return active, err
	})
}

// IncidentIDs returns the id of every incident on file.
func (s *Store) IncidentIDs() ([]string, error) {
	return view(s, func(tx *bolt.Tx) (ids []string, err error) {
		err = tx.Bucket(bucketIncidents).ForEach(func(id, _ []byte) error {
			ids = append(ids, string(id))
			return nil
		})
		return ids, err
	})
}

// ErrVoted means that a vote has come in since the incident's votes were read.
var ErrVoted = errors.New("a vote came in during the pass")

// SaveIncident stores the incident as its node's latest, unless it has votes beyond
// those that it was decided on. So no answer is taken for an ask that is then withdrawn unheard.
func (s *Store) SaveIncident(inc incident.Incident, votesSeen int) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if votes, err := get[[]approvals.Vote](tx, bucketVotes, inc.ID); err != nil || len(votes) != votesSeen {
			return cmp.Or(err, ErrVoted)
		}
		return errors.Join(
			put(tx, bucketIncidents, inc.ID, inc),
			tx.Bucket(bucketLatest).Put([]byte(inc.Node.Name), []byte(inc.ID)))
	})
}

// Votes returns every vote cast in the incident.
func (s *Store) Votes(incidentID string) ([]approvals.Vote, error) {
	return view(s, func(tx *bolt.Tx) ([]approvals.Vote, error) {
		return get[[]approvals.Vote](tx, bucketVotes, incidentID)
	})
}

// AddVote stores the vote that cast returns. Judging and storing are one
// transaction, so two clicks at once are judged one after the other.
func (s *Store) AddVote(incidentID string, cast func(incident.Incident, []approvals.Vote) (approvals.Vote, error)) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		inc, err := get[incident.Incident](tx, bucketIncidents, incidentID)
		if err != nil {
			return err
		}
		earlier, err := get[[]approvals.Vote](tx, bucketVotes, incidentID)
		if err != nil {
			return err
		}
		vote, err := cast(inc, earlier)
		if err != nil {
			return err
		}
		return put(tx, bucketVotes, incidentID, append(earlier, vote))
	})
}

// Delivery is how much of an incident Slack is known to show.
type Delivery struct {
	// Channel and TS identify the card. TS is empty until it is posted.
	Channel string `json:"channel,omitempty"`
	TS      string `json:"ts,omitempty"`
	Link    string `json:"link,omitempty"`
	// Card is a hash of the card as last sent.
	Card string `json:"card,omitempty"`
	// Told is how many timeline entries are in the thread.
	Told int `json:"told,omitempty"`
	// Unsure is set while the thread may hold more than that.
	Unsure bool `json:"unsure,omitempty"`
}

// Delivery returns the incident's delivery, or the zero value.
func (s *Store) Delivery(incidentID string) (Delivery, error) {
	return view(s, func(tx *bolt.Tx) (Delivery, error) { return get[Delivery](tx, bucketDeliveries, incidentID) })
}

// SaveDelivery stores the incident's delivery.
func (s *Store) SaveDelivery(incidentID string, d Delivery) error {
	return s.db.Update(func(tx *bolt.Tx) error { return put(tx, bucketDeliveries, incidentID, d) })
}
