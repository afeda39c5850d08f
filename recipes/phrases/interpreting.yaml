# Sentences of invented conference talks, with filled pauses, repeats and false starts, for the interpreting recipe.
# phrases/cockpit.yaml explains the form.

sentences:
  politics:
    en:
      - "{opening} {uh}my delegation {stance} the {paper} on {political}."
      - "{opening} {the} council must {uh}{act} {political} {when}."
      - "{we} call on all parties {uh}to {act} {political}, and to do so {when}."
      - "the {paper} on {political} was, {uh}was adopted by {count} member states."
      - "without {political} there can be {uh}no lasting peace in {region}."
  society:
    en:
      - "{opening} {uh}{count} million people in {region} still lack {social}."
      - "{we} {believe} that {uh}{social} is a right, and not a, not a privilege."
      - "{the} {paper} asks governments to {act} {uh}{social} {when}."
      - "women and {uh}young people {believe} that {social} must come first."
      - "{opening} our ministry will, {uh}will {act} {social} in {region}."
  environment:
    en:
      - "{opening} {natural} is {uh}already a threat to {region}."
      - "{we} must {uh}slow down, I mean, halt {natural} {when}."
      - "{the} {paper} links {natural} {uh}to {natural}."
      - "scientists from {count} countries {believe} that {uh}{natural} will get worse."
      - "{opening} {uh}my government {stance} a fund against {natural}."
  economics:
    en:
      - "{opening} {uh}{economic} fell by {count} per cent in {region}."
      - "{we} {believe} that {economic} depends {uh}on {economic}."
      - "{the} {paper} shows how to, {uh}how to {act} {economic} {when}."
      - "small states cannot {uh}{act} {economic} on their own."
      - "{opening} the bank {stance} {uh}new rules for {economic}."

slots:
  uh: ["", "", "uh, ", "uh, ", "um, ", "er, "]
  we: [we, we, "we, we", "and we", "so, uh, we"]
  the: [the, the, "the, the", "this, uh, the", "and the"]
  opening:
    - "Madam Chair,"
    - "Mr. President,"
    - "Excellencies,"
    - "well,"
    - "secondly,"
    - "as I, as I said,"
    - "let me, let me be clear,"
    - "in conclusion,"
  stance: [welcomes, supports, "cannot accept", "has, has endorsed", "regrets, sorry, rejects", co-sponsors]
  believe: [believe, "agree", "think, uh, think", "are convinced", "have long argued"]
  act: [strengthen, protect, finance, "review, or rather, reform", monitor, "invest in", restore]
  when: ["without delay", "by the next session", "before the summit", "in this decade", "in the, in the coming year"]
  paper: ["draft resolution", "Secretary-General's report", "joint statement", "programme of action", "outcome document"]
  region: ["the Sahel", "the Pacific", "Central Asia", "the Caribbean", "the Horn of Africa", "landlocked countries"]
  count: [three, seven, twelve, fifteen, twenty, forty, sixty, ninety]
  political: ["the ceasefire", "nuclear disarmament", "the rule of law", "peacekeeping", "humanitarian access", "multilateralism"]
  social: ["primary education", "safe drinking water", "maternal health care", "social protection", "decent housing", "sanitation"]
  natural: [desertification, "sea-level rise", "biodiversity loss", "ocean acidification", deforestation, "plastic pollution"]
  economic: ["foreign direct investment", "debt sustainability", "concessional lending", "regional trade", "tax revenue", "food security"]
