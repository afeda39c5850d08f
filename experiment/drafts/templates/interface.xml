<View>
  <Audio name="audio" value="$audio"/>
  <TextArea name="transcription" toName="audio" rows="3" editable="true" maxSubmissions="1"/>
</View>
