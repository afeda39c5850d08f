# Phrase templates for the cockpit recipe's synthetic corpus. They are for training a recognizer, not a crew.
#
# {name} is replaced by one of that slot's options, which may hold slots too, or be empty. {=name} repeats what that
# slot last gave. [Brackets] mark words in the template's other language. Write everything as it is spoken.

sentences:
  checklist:
    en:
      - "{list} checklist"
      - "{list} checklist complete, {next}"
      - "{item}, {item}"
      - "{item}, {item}, {item}"
      - "{item}, {list} checklist complete"
      - "{callout}, {callout}"
      - "altimeters, QNH {qnh}, set and cross-checked"
      - "V one {speed}, V two {speed}, flex {tens}"
    de:
      - "{punkt}, {punkt}"
      - "{punkt}, Checkliste komplett"
      - "{zustimmung}, {punkt}, und {punkt}"
      - "Höhenmesser auf {qnh_de} gestellt und verglichen"
    de+en:
      - "{zustimmung}, dann lies mir bitte die [{list} checklist] vor"
      - "{zustimmung}, die [{list} checklist] haben wir schon gelesen"
      - "bei mir steht jetzt [{item}], bei dir auch?"
  briefing:
    en:
      - "takeoff briefing, runway {runway}, {config}, initial climb {altitude} feet"
      - "we expect the {approach} approach runway {runway}, minimum {hundreds} feet"
      - "in case of a go-around, climb {altitude} feet and turn {side} heading {heading}"
      - "after landing we vacate to the {side} via {letter}, autobrake {brake}"
      - "the main threat today is {threat}, {question}"
      - "top of descent in {tens} miles, landing with {config}"
      - "we are {category}, decision height {hundreds} feet"
    de:
      - "wir starten auf Piste {piste} und steigen auf {hoehe} Fuß"
      - "der Wind kommt aus {kurs} mit {zahl} Knoten"
      - "in {ort} erwarten wir {wetter}, {frage}"
      - "beim Durchstarten drehen wir nach {seite} auf Kurs {kurs}"
      - "wir landen mit {zahl} Tonnen und rollen nach {seite} ab"
    de+en:
      - "wir planen heute den [{approach} approach] auf die Piste {piste}"
      - "im Fall von einem [go-around] steigen wir auf {hoehe} Fuß"
      - "ich würde mit [{config}] landen, wir haben dort {wetter}"
  ecam:
    en:
      - "{failure}, I have control, ECAM actions"
      - "{failure}, {action}"
      - "{action}, {action}"
      - "clear {system}? clear {=system}"
      - "read status, inop systems, {inop}, {inop}"
      - "{slow}, {category}, ECAM actions complete"
      - "master caution, {failure}, {confirm}"
    de:
      - "{stoerung}, {folge}"
      - "{zustimmung}, {stoerung}"
      - "ich sehe hier, {stoerung}, {frage}"
    de+en:
      - "wir haben hier einen [{failure}], {folge}"
      - "{zustimmung}, damit fehlt uns jetzt auch [{inop}]"
      - "als Nächstes steht da [{action}], ist das bestätigt?"
  fordec:
    en:
      - "FORDEC, facts, we have {failure} and fuel for {tens} minutes"
      - "options, continue to {airport} or divert to {airport}"
      - "risks and benefits, {airport} is closer but has {threat}"
      - "decision, we divert to {airport}, {question}"
      - "execution, you call {contact} and I set up the {approach} approach"
      - "check, {airport} is still our best option, {tens} miles to go"
    de:
      - "die Fakten, {stoerung}, der Sprit reicht für {zahl} Minuten"
      - "wir können nach {ort} ausweichen oder zurück nach {ort} fliegen"
      - "{ort} ist näher, aber dort haben wir {wetter}"
      - "dann ist die Entscheidung {ort}, {frage}"
    de+en:
      - "machen wir ein [FORDEC], als [alternate] hätten wir {ort}"
      - "ich bin für eine [diversion] nach {ort}, {frage}"
      - "in {ort} gibt es leider nur den [{approach} approach]"
  radio:
    en:
      - "{callsign}, {instruction}"
      - "{callsign}, {uh} {instruction}, {instruction}"
      - "{callsign}, {hello}, {identified}, {instruction}"
      - "{callsign}, {agreed}, {instruction} {sir}"
      - "{callsign}, when ready {vertical} flight level {level}, be level by {fix}"
      - "{callsign}, {vertical} {to} flight level {level}"
      - "{callsign}, turn {side} heading {heading} {degrees}"
      - "{callsign}, contact {unit} {on} {frequency}, {bye}"
      - "{callsign}, runway {runway}, {clearance}"
      - "{callsign}, {query}"
      - "{callsign}, correction, {instruction}"
      - "{callsign}, traffic {digit} o'clock, {digit} miles, {traffic}"
      - "wind {heading} degrees {digit} knots, {clearance}"
      - "taxi to holding point runway {runway} via {letter} and {letter}"
      - "{unit}, {hello}, {callsign}, {report}"
      - "{unit}, {uh} {callsign}, {report}, information {letter}"
      - "{hello}, {callsign}, {uh} {report}, {report}"
      - "{callsign}, {uh} {request}"
      - "{urgency}, {callsign}, {failure}"
      - "{agreed}, {uh} {remark}, {callsign}"
      - "{remark}. {agreed}, {remark}"
      - "{read_back}, {callsign}"
      - "{agreed}, {read_back}, {uh} {read_back}, {callsign}"
      - "{frequency}, {callsign}, {bye}"
      - "{callsign}, {vertical} flight level {level}. {=vertical} {flight} level {=level}, {=callsign}"
      - "{callsign}, descend altitude {altitude} feet, QNH {qnh}. {=altitude} feet on {=qnh}, {=callsign}"
      - "{callsign}, turn {side} heading {heading}. {=side} {=heading}, {=callsign}"
      - "{callsign}, contact {unit} {on} {frequency}, {bye}. {=frequency}, {=callsign}, {bye}"
      - "{callsign}, route direct to {fix}. Direct {=fix}, {thanks}, {=callsign}"
      - "{callsign}, {instruction}. {=instruction}, {=callsign}"
      - "{unit}, {hello}, {callsign}, {report}. {=callsign}, {hello}, {instruction}"
      - "{callsign}, {query}. {uh} {report}, {=callsign}"
      - "{callsign}, {request}. {=callsign}, {agreed}, {remark}"
    de:
      - "{rufzeichen}, Piste {piste}, {freigabe}"
      - "{rufzeichen}, steigen Sie auf {hoehe} Fuß"
      - "drehen Sie nach {seite}, Steuerkurs {kurs}"
      - "rufen Sie {ort} Turm auf {frequenz}"
      - "sinken auf Flugfläche {flaeche}, {rufzeichen}"
      - "Wind {kurs} Grad, {zahl} Knoten, QNH {qnh_de}"
    de+en:
      - "hat er gerade [flight level {level}] gesagt oder habe ich mich verhört?"
      - "{zustimmung}, ich frage mal nach einem [direct] nach {ort}"
    en+de:
      - "{station} {frequency}, {callsign}, [{gruss}]"
      - "{airport} {station}, [{hallo}], {callsign}, flight level {level}"

slots:
  digit: [one, two, three, four, five, six, seven, eight, niner]
  any: [zero, one, two, three, four, five, six, seven, eight, nine, niner]
  octal: [zero, one, two, three, four, five, six, seven]
  tens: [twenty, twenty five, thirty, thirty five, forty, forty five, fifty, fifty five, sixty]
  hundreds: [one hundred, two hundred, three hundred, four hundred, six hundred]
  altitude: ["{thousand} thousand", "{thousand} thousand five hundred"]
  thousand: [two, three, four, five, six, seven, eight]
  level: ["one {any} zero", "two {any} zero", "three {any} zero", seven zero, eight zero, niner zero]
  heading: ["zero {digit} zero", "one {any} zero", "two {any} zero", "two {any} five", three one zero, three four zero]
  speed: ["one four {any}", "one three {any}", one six zero, one eight zero, two one zero, two five zero]
  qnh: ["one zero zero {any}", "one zero one {any}", "one zero two {any}", "niner niner {any}"]
  frequency: [
    "one one {eight} decimal {digit}", "one two {any} decimal {digit} {any}", "one three {octal} decimal {any} two five",
    "one three {octal} {digit} {any}", "one two {any} point {digit}",
  ]
  eight: [eight, niner]
  runway: ["zero {digit}", "one {any}", "two {any}", "two {octal} {side}", "zero {digit} {side}", "three four {side}"]
  side: [left, right]
  letter: [
    Alpha, Bravo, Charlie, Delta, Echo, Foxtrot, Golf, Hotel, India, Juliett, Kilo, Lima, Mike, November, Oscar,
    Papa, Quebec, Romeo, Sierra, Tango, Uniform, Victor, Whiskey, X-ray, Yankee, Zulu,
  ]
  airline: [
    Lufthansa, Swiss, Austrian, Condor, Eurowings, Speedbird, Air France, Ryanair, KLM, Iberia, Scandinavian, Finnair,
    Shamrock, Easy, Wizz Air, Turkish, Emirates, Qatari, Singapore, Cathay, Qantas, Air Canada, United, American, Delta,
    Southwest, Alaska, FedEx, Virgin, Air Portugal, Aegean, Korean Air, Japan Air, Air India, Egyptair, Norwegian,
  ]
  callsign: [
    "{airline} {digit} {any} {any}", "{airline} {digit} {any} {any}", "{airline} {digit} {any} {any} {any}",
    "{airline} {digit} {any}", "{airline} {digit} {letter} {letter}", "{airline} {digit} {any} {letter}",
    "{digit} {any} {any}", "{registration}",
  ]
  registration: [
    "Golf {letter} {letter} {letter} {letter}", "November {digit} {any} {any} {letter} {letter}",
    "Hotel Bravo {letter} {letter} {letter}", "Delta {letter} {letter}",
  ]
  fix: [
    Aneki, Balta, Debov, Erlan, Gedmo, Kerax, Lomki, Marun, Nattenheim, Osmax, Pitom, Rudus, Sobra, Tekno, Unoko,
    Belfast, Carmel, Dinard, Goodwood, Kennedy, Newcastle, Ottringham, Trasadingen, Southampton,
  ]
  city: [
    "{airport}", "{airport}", London, Paris, Brussels, Maastricht, Shannon, Scottish, Madrid, Milan, Prague, Warsaw,
    Copenhagen, New York, Boston, Chicago, Toronto, Dubai, Sydney,
  ]
  unit: ["{city}", "{city} {station}", "{city} control", "{station}"]
  instruction: [
    "{vertical} {to} flight level {level}", "maintain flight level {level}", "turn {side} heading {heading} {degrees}",
    "fly heading {heading}", continue present heading, "proceed direct {to} {fix}", "routing via {fix} and {fix}",
    resume own navigation, "hold at {fix}", "reduce speed {speed} knots", no speed restriction, expedite descent,
    "descend {altitude} feet", "squawk {octal} {octal} {octal} {octal}", squawk ident, stand by for further climb,
    "expect {approach} approach runway {runway}", "cross {fix} at flight level {level} or above",
  ]
  read_back: [
    "climbing {flight} level {level}", "down to {level}", "{side} heading {heading}", "direct {fix}",
    "{speed} knots", "QNH {qnh}", "{clearance} runway {runway}", "squawking {octal} {octal} {octal} {octal}", wilco,
  ]
  report: [
    "{flight} level {level}", "passing {level} for {level}", "climbing {to} {flight} level {level}",
    "descending {flight} level {level}", "heading {heading}", "inbound {fix}", "{tens} miles to {fix}",
    "with you at {altitude} feet", "established runway {runway}", "Mach decimal {eight_ish} {any}", fully ready,
  ]
  eight_ish: [seven, eight]
  query: [
    report your heading, report your speed, "confirm your requested level?", "are you able higher?", say again please,
    "how do you read?", report passing level, "what is your position?", "do you have the airfield in sight?",
  ]
  request: [
    request descent, "request {flight} level {level}", "any chance of direct {fix}?", "we need {tens} degrees {side} to avoid",
    say again the frequency, "can you spell the waypoint?", "we have light turbulence at this level", request the latest weather,
  ]
  remark: [
    I will call you back, stand by, we are looking, "that is copied", "you were blocked, say again", "we read you loud and clear",
    "we will let you know", "go ahead", "that is fine with us", "it should be about {digit} minutes", "we are checking that now",
    "you are number {digit} in the sequence", "sorry about the delay", "we did not get all of that", "everything looks normal here",
  ]
  traffic: [opposite direction, one thousand feet above, "crossing from the {side}", same level, report in sight]
  identified: [identified, radar contact, roger]
  hello: [good morning, good afternoon, good evening, good day, hello, good morning to you]
  bye: [goodbye, good day, bye-bye, bye, good night, so long]
  thanks: [thank you, thanks, thanks very much]
  agreed: [roger, roger, okay, affirm, negative, copied, that is correct, understood, all right]
  uh: ["", "", "uh,", "um,"]
  sir: ["", please, sir, for now]
  to: ["", to]
  "on": ["", "on", on frequency]
  flight: ["", flight]
  degrees: ["", degrees]
  airport: [Frankfurt, Munich, Hamburg, Stuttgart, Zurich, Vienna, Cologne, Hanover, Geneva, Amsterdam]
  station: [tower, ground, radar, approach, director, departure, apron]
  vertical: [climb, descend]
  clearance: [
    cleared for takeoff, cleared to land, line up and wait, continue approach, hold short, cleared ILS approach,
    report established,
  ]
  urgency: ["pan pan, pan pan, pan pan", "mayday, mayday, mayday"]
  list: [cockpit preparation, before start, after start, taxi, before takeoff, after takeoff, approach, landing, parking]
  next: [request pushback, request taxi, ready for departure, call the cabin, starting engine two, standing by]
  item: [
    parking brake set, beacon on, anti-ice off, flight controls checked, rudder trim neutral, spoilers armed,
    "autobrake {brake}", seat belts on, landing gear down, APU bleed on, packs off, TCAS on, ECAM memo no blue,
    cabin ready, doors closed, fuel pumps on, radar on, "{config} set", pitch trim set, gear pins removed,
    engine mode selector normal, thrust levers idle, ADIRS aligned,
  ]
  callout: [
    thrust set, one hundred knots, rotate, positive climb, gear up, flaps one, flaps zero, speed checked,
    autopilot one, localizer captured, glideslope alive, hundred above, minimum, continue, reverse green,
    you have control, one thousand to go, TOGA,
  ]
  config: [flaps one, flaps two, flaps three, flaps full, config two, config three]
  brake: [low, medium, max]
  approach: [ILS, RNAV, VOR, RNP, NDB, localizer, visual]
  category: [cat one, cat two, cat three single, cat three dual]
  threat: [a strong crosswind, windshear, a wet runway, low visibility, high terrain, icing, a short runway]
  question: ["any questions?", "do you agree?", "anything to add?"]
  colour: [green, blue, yellow]
  engine: [one, two]
  failure: [
    "engine {engine} failure", "engine {engine} fire", "{colour} hydraulic low pressure", "generator {engine} fault",
    "pack {engine} overheat", "ELAC {engine} fault", flaps locked, slats fault, fuel leak, cargo smoke,
    "ADR {engine} fault", "engine {engine} bleed fault", excess cabin altitude,
  ]
  action: [
    "thrust lever {engine} idle", "engine master {engine} off", "agent {engine} discharge", PTU off,
    "generator {engine} off then on", crossfeed open, APU start, "{colour} electric pump off", cross bleed shut,
    "max speed {speed}", land as soon as possible, landing distance procedure apply,
  ]
  system: [hydraulic, flight control, electrical, engine, fuel, air, wheel, auto flight]
  inop: [
    "reverser {engine}", "autopilot {engine}", "spoiler {digit}", nose wheel steering, "yaw damper {engine}",
    "{colour} hydraulic", cat three, anti-skid, autothrust,
  ]
  slow: [slats slow, flaps slow, slats low, alternate law, direct law]
  confirm: [confirmed, "confirm?", stop ECAM, continue ECAM]
  contact: [ATC, the cabin, the company, the purser]

  ziffer: ["null", eins, zwo, drei, vier, fünf, sechs, sieben, acht, neun]
  zahl: [zwölf, fünfzehn, achtzehn, zwanzig, fünfundzwanzig, dreißig, vierzig, fünfundvierzig, sechzig]
  hoehe: [zweitausend, dreitausend, viertausend, fünftausend, siebentausend, zweitausendfünfhundert, viertausendfünfhundert]
  piste: ["eins {ziffer}", "zwo {ziffer}", "zwo {ziffer} {seite}", "null sieben {seite}", "null acht"]
  kurs: ["eins {ziffer} null", "zwo {ziffer} null", "null {ziffer} fünf", drei zwo null]
  flaeche: ["eins {ziffer} null", "zwo {ziffer} null", acht null]
  qnh_de: ["eins null eins {ziffer}", "eins null zwo {ziffer}", "neun neun {ziffer}"]
  frequenz: ["eins zwo {ziffer} Komma {ziffer}", "eins eins acht Komma {ziffer} fünf"]
  seite: [links, rechts]
  rufzeichen: ["Delta {letter} {letter}", "Delta Echo {letter} {letter} {letter}"]
  freigabe: [Start frei, Landung frei, melden Sie Endanflug, halten Sie am Rollhalt, starten Sie durch]
  ort: [Frankfurt, München, Hamburg, Stuttgart, Zürich, Wien, Köln, Hannover, Nürnberg, Leipzig, Bremen]
  wetter: [starken Seitenwind, Gewitter im Anflug, eine nasse Bahn, Nebel, Schneeschauer, leichte Vereisung]
  zustimmung: [gut, okay, ja, genau, alles klar, verstanden]
  frage: ["einverstanden?", "noch Fragen?", "siehst du das auch so?", "was meinst du?"]
  gruss: [tschüss, servus, schönen Tag, danke schön, auf Wiederhören]
  hallo: [guten Morgen, guten Tag, guten Abend, grüß Gott]
  punkt: [
    Parkbremse ist gesetzt, Fahrwerk ist ausgefahren, Klappen sind eingefahren, Türen sind zu, Kabine ist klar,
    Ruder sind frei, Trimmung ist neutral, Landescheinwerfer sind an, Kraftstoff ist geprüft, Enteisung ist aus,
  ]
  stoerung: [
    das blaue System hat keinen Druck, das grüne System ist weg, der linke Generator ist ausgefallen,
    das rechte Triebwerk verliert Öl, die Klappen sind blockiert, wir verlieren Kraftstoff,
    die Kabinenhöhe steigt, der Autopilot ist raus,
  ]
  folge: [
    ich fliege und du liest, wir brauchen eine längere Bahn, ich informiere die Kabine,
    das Fahrwerk müssen wir von Hand ausfahren, wir rechnen die Landestrecke neu,
  ]

# How a voice should read a word, by language, where it would get it wrong.
say:
  en:
    ADIRS: ay-deers
    ADR: A-D-R
    APU: A-P-U
    ATC: A-T-C
    ECAM: ee-cam
    ELAC: ee-lack
    FORDEC: four-deck
    ILS: I-L-S
    KLM: K-L-M
    RNAV: are-nav
    TCAS: tee-cass
    TOGA: toe-gah
    VOR: V-O-R
    inop: in-op
  de:
    Charlie: Tscharli
    Echo: Ekko
    Juliett: Dschuliett
    Mike: Maik
    Quebec: Kebeck
    Whiskey: Wiski
    X-ray: Exrej
    Yankee: Jänki
    Zulu: Sulu
