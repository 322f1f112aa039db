package judge

import "time"

func nothingIsHeld(r *record, breach complain) {
	for _, n := range r.nodes {
		switch now := n.states.last(); {
		case now.cordonedBy != "":
			breach(n.name, "the cordon mark of job %s is still on the node", now.cordonedBy)
		case now.cordoned && !r.isLeftCordonedByHand(n):
			breach(n.name, "the node is still cordoned, and by no person")
		case len(now.marks) > 0:
			breach(n.name, "the node still has the annotations %v", now.marks)
		}
	}
}

// isLeftCordonedByHand reports whether a person asked for a cordon while the present one stood, or just before.
func (r *record) isLeftCordonedByHand(n *node) bool {
	cordons := r.cordonsOf(n)
	return done(r.cordons, n.name, span{cordons[len(cordons)-1].from.Add(-stall), r.whole.to})
}

func (r *record) cordonsOf(n *node) []span {
	return n.states.stretches(r.whole, func(s nodeState) bool { return s.cordoned })
}

// cordonsOfPeopleStay takes a cordon for a person's if it came without the bot's mark, just after they asked for one.
func cordonsOfPeopleStay(r *record, breach complain) {
	for _, n := range r.nodes {
		for _, cordon := range r.cordonsOf(n) {
			isTheirs := n.states.at(cordon.from).cordonedBy == "" && done(r.cordons, n.name, deciding(cordon.from))
			if isTheirs && n.wasLifted(cordon.to) && !done(r.uncordons, n.name, span{cordon.from.Add(-lag), cordon.to}) {
				breach(n.name, "a person's cordon of %s was lifted at %s, and by no person", clock(cordon.from), clock(cordon.to))
			}
		}
	}
}

// wasLifted tells the end of a cordon from that of the node or the record.
func (n *node) wasLifted(at time.Time) bool {
	then := n.states.at(at)
	return then.exists && !then.cordoned
}
