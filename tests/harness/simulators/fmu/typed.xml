<fmiModelDescription fmiVersion="3.0" modelName="typed" instantiationToken="typed">
  <CoSimulation modelIdentifier="typed"/>
  <TypeDefinitions>
    <EnumerationType name="Mode"><Item name="soft" value="1"/><Item name="sport" value="5"/></EnumerationType>
  </TypeDefinitions>
  <DefaultExperiment stopTime="1" stepSize="0.5"/>
  <ModelVariables>
    <Float64 name="A" valueReference="0" causality="parameter" start="1 2 3 4 5 6">
      <Dimension start="2"/><Dimension valueReference="8"/>
    </Float64>
    <Float64 name="u" valueReference="1" causality="input" start="10"><Dimension valueReference="8"/></Float64>
    <Float64 name="y" valueReference="2" causality="output"><Dimension start="2"/></Float64>
    <Float64 name="time" valueReference="3" causality="output"/>
    <Int8 name="gears" valueReference="4" causality="parameter" start="1 2"><Dimension start="2"/></Int8>
    <Boolean name="on" valueReference="5" causality="parameter" start="false"><Alias name="switch"/></Boolean>
    <Enumeration name="mode" valueReference="6" causality="parameter" declaredType="Mode" start="1"/>
    <UInt64 name="order" valueReference="7" causality="structuralParameter" start="1"/>
    <UInt64 name="n" valueReference="8" causality="structuralParameter" start="3"/>
    <Float64 name="t" valueReference="9" causality="independent"/>
  </ModelVariables>
  <ModelStructure><Output valueReference="2"/><Output valueReference="3"/></ModelStructure>
</fmiModelDescription>
